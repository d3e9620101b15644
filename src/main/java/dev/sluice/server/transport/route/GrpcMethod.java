package dev.sluice.server.transport.route;

/**
 * A gRPC method that is served beside the decision routes. It checks its caller itself, so that it can refuse with a
 * gRPC status.
 */
public record GrpcMethod(String path, Route route) {}
