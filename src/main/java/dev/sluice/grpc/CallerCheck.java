package dev.sluice.grpc;

import dev.sluice.http.server.Callers;
import dev.sluice.request.Address;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.quarkus.grpc.GlobalInterceptor;
import jakarta.inject.Singleton;
import java.net.InetSocketAddress;

/** Keeps gRPC to the peers in {@code sluice.callers}. */
@Singleton
@GlobalInterceptor
class CallerCheck implements ServerInterceptor {
    private final Callers callers;

    CallerCheck(Callers callers) {
        this.callers = callers;
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        if (call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR) instanceof InetSocketAddress peer
                && peer.getAddress() != null
                && callers.allow(Address.parse(peer.getAddress().getHostAddress()))) {
            return next.startCall(call, headers);
        }
        call.close(Status.PERMISSION_DENIED.withDescription(Callers.DENIED.cause()), new Metadata());
        return new ServerCall.Listener<>() {};
    }
}
