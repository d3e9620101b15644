package dev.sluice.server.transport.route;

/** The logic of one route, whichever transport carries its requests. */
public interface Route {
    /** Answers the call, now or later. This does not throw. */
    void serve(HttpCall call);
}
