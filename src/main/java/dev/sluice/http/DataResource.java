package dev.sluice.http;

import io.smallrye.mutiny.Uni;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.MediaType;

/** The guarded resource. */
@Path("/data")
@RateLimited
public class DataResource {
    public record Data(String client, boolean ok) {}

    @GET
    @Produces(MediaType.APPLICATION_JSON)
    public Uni<Data> data(RoutingContext http) {
        return Uni.createFrom().item(new Data(http.get(RateLimitFilter.CALLER), true));
    }
}
