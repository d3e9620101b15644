package dev.sluice.spring;

import dev.sluice.http.guard.Admission;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.web.filter.OncePerRequestFilter;

/**
 * Settles a request's charges when its response has ended. An interceptor cannot do that: it never sees the status that Spring
 * Security gives an exception, and the headers have been sent before it could take out the reported cost.
 */
@Order(Ordered.HIGHEST_PRECEDENCE + 10)
final class SettlingFilter extends OncePerRequestFilter {
    private static final String RESPONSE = WatchedResponse.class.getName();

    static void settleAtTheEnd(Admission admission, HttpServletRequest request) {
        if (request.getAttribute(RESPONSE) instanceof WatchedResponse response) {
            response.open.add(admission);
        } else {
            // A test may leave the filters out.
            admission.release();
        }
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {
        WatchedResponse watched = new WatchedResponse(response);
        request.setAttribute(RESPONSE, watched);
        // The container answers an exception with this status.
        int status = HttpServletResponse.SC_INTERNAL_SERVER_ERROR;
        try {
            chain.doFilter(request, watched);
            status = response.getStatus();
        } finally {
            if (!watched.open.isEmpty() && request.isAsyncStarted()) {
                request.getAsyncContext().addListener(watched);
            } else {
                watched.settle(response.isCommitted() ? response.getStatus() : status);
            }
        }
    }

    private static final class WatchedResponse extends HttpServletResponseWrapper implements AsyncListener {
        private final List<Admission> open = new CopyOnWriteArrayList<>();
        private volatile @Nullable String cost;
        private volatile boolean begun;

        WatchedResponse(HttpServletResponse response) {
            super(response);
        }

        void settle(int status) {
            for (Admission admission : open) {
                admission.report(status, name -> List.copyOf(getHeaders(name)), cost);
                admission.release();
            }
        }

        private void onBegun() {
            if (!begun) {
                begun = true;
                open.forEach(admission -> admission.onResponseBegun(getStatus()));
            }
        }

        @Override
        public void flushBuffer() throws IOException {
            onBegun();
            super.flushBuffer();
        }

        @Override
        public ServletOutputStream getOutputStream() throws IOException {
            return open.isEmpty() ? super.getOutputStream() : new WatchedOutput(super.getOutputStream(), this::onBegun);
        }

        @Override
        public PrintWriter getWriter() throws IOException {
            return open.isEmpty() ? super.getWriter() : WatchedOutput.of(super.getWriter(), this::onBegun);
        }

        private boolean takesCost(String name, String value) {
            boolean isCost = !open.isEmpty() && Admission.COST_HEADER.equalsIgnoreCase(name);
            cost = isCost ? value : cost;
            return isCost;
        }

        @Override
        public void setHeader(String name, String value) {
            if (!takesCost(name, value)) {
                super.setHeader(name, value);
            }
        }

        @Override
        public void addHeader(String name, String value) {
            if (!takesCost(name, value)) {
                super.addHeader(name, value);
            }
        }

        @Override
        public void setIntHeader(String name, int value) {
            setHeader(name, Integer.toString(value));
        }

        @Override
        public void addIntHeader(String name, int value) {
            addHeader(name, Integer.toString(value));
        }

        /** The container calls this after a timeout too. */
        @Override
        public void onComplete(AsyncEvent event) {
            settle(getStatus());
        }

        @Override
        public void onStartAsync(AsyncEvent event) {
            event.getAsyncContext().addListener(this);
        }

        @Override
        public void onTimeout(AsyncEvent event) {}

        /** The Tomcat of Boot 3.0 does not call {@link #onComplete} after a client has hung up on a stream. */
        @Override
        public void onError(AsyncEvent event) {
            if (isCommitted()) {
                settle(getStatus());
            }
        }
    }
}
