package example;

import dev.sluice.http.RateLimited;
import io.smallrye.mutiny.Multi;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.MediaType;
import java.time.Duration;

@Path("/v1")
public class Orders {
    @GET
    @Path("/orders")
    @RateLimited
    public String orders() {
        return "no orders yet";
    }

    /** This method blocks, and its rule has a queue. A request that waits there holds no thread. */
    @GET
    @Path("/report")
    @RateLimited
    public String report() {
        return "made on " + Thread.currentThread().getName();
    }

    /** A stream holds its in-flight slot until it ends or its client hangs up. */
    @GET
    @Path("/events")
    @Produces(MediaType.SERVER_SENT_EVENTS)
    @RateLimited
    public Multi<Long> events() {
        return Multi.createFrom().ticks().every(Duration.ofSeconds(1));
    }

    @GET
    @Path("/check")
    public String check() {
        return "this route is the application's own";
    }
}
