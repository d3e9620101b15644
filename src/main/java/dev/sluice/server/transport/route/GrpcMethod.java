package dev.sluice.server.transport.route;

/** A gRPC method that is served beside the decision routes. It checks its caller itself, to answer in gRPC's terms. */
public record GrpcMethod(String path, Route route) {}
