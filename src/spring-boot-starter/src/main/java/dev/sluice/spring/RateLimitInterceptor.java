package dev.sluice.spring;

import dev.sluice.http.Problem;
import dev.sluice.http.RateLimited;
import dev.sluice.http.RequestHead;
import dev.sluice.http.guard.Admission;
import dev.sluice.http.guard.Endpoint;
import dev.sluice.http.guard.Guard;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;

/** Asks the guard about each request to an annotated method, and translates the answer for Spring MVC. */
final class RateLimitInterceptor implements HandlerInterceptor, SmartInitializingSingleton {
    /** The attribute of a request that has the admission of each of its earlier dispatches. */
    private static final String EARLIER = RateLimitInterceptor.class.getName();

    private record Earlier(List<Admission> admissions) {}

    private record Handler(Class<?> type, Method method) {}

    private final Map<Handler, Optional<Endpoint>> endpoints = new ConcurrentHashMap<>();
    private final Guard guard;
    private final ListableBeanFactory beans;

    RateLimitInterceptor(Guard guard, ListableBeanFactory beans) {
        this.guard = guard;
        this.beans = beans;
    }

    /** This runs before the port opens, so that a mistake in an annotation stops start-up. */
    @Override
    public void afterSingletonsInstantiated() {
        guard.register(beans.getBeansOfType(RequestMappingInfoHandlerMapping.class).values().stream()
                .flatMap(mapping -> mapping.getHandlerMethods().values().stream())
                .flatMap(method -> endpoint(method).stream())
                .toList());
    }

    private Optional<Endpoint> endpoint(HandlerMethod method) {
        return endpoints.computeIfAbsent(
                new Handler(method.getBeanType(), method.getMethod()),
                handler -> Optional.ofNullable(Endpoint.of(
                        handler.type(),
                        handler.method(),
                        element -> AnnotatedElementUtils.getMergedAnnotation(element, RateLimited.class))));
    }

    /** An asynchronous response and an error page belong to a request that has been counted. A forward meets only further rules. */
    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler)
            throws IOException {
        boolean again = request.getDispatcherType() == DispatcherType.ASYNC
                || request.getDispatcherType() == DispatcherType.ERROR;
        Endpoint endpoint = !again && handler instanceof HandlerMethod method
                ? endpoint(method).orElse(null)
                : null;
        if (endpoint == null) {
            return true;
        }
        Earlier earlier =
                request.getAttribute(EARLIER) instanceof Earlier known ? known : new Earlier(new ArrayList<>(1));
        request.setAttribute(EARLIER, earlier);
        Set<String> counted =
                earlier.admissions().stream().flatMap(Admission::countedBy).collect(Collectors.toSet());
        Principal principal = request.getUserPrincipal();
        Admission admission = guard.admit(
                        endpoint, head(request), principal == null ? null : principal.getName(), counted)
                .join();
        earlier.admissions().add(admission);
        admission.writeHeaders((name, value) -> response.setHeader(name.toString(), value.toString()));
        Problem refusal = admission.refusal();
        if (refusal != null) {
            response.setStatus(refusal.status());
            response.setContentType("application/json");
            response.setContentLength(refusal.json().length);
            response.getOutputStream().write(refusal.json());
        } else if (admission.settlesLater()) {
            SettlingFilter.settleAtTheEnd(admission, request);
        }
        return refusal == null;
    }

    private static RequestHead head(HttpServletRequest request) {
        String query = request.getQueryString();
        return RequestHead.of(
                request.getMethod(),
                query == null ? request.getRequestURI() : request.getRequestURI() + "?" + query,
                request.getServerName(),
                name -> Collections.list(request.getHeaders(name)),
                request.getRemoteAddr());
    }
}
