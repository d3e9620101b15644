package example;

import dev.sluice.http.RateLimited;
import io.smallrye.mutiny.Multi;
import io.smallrye.mutiny.Uni;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import java.time.Duration;

@Path("/v1")
public class Orders {
    @GET
    @Path("/orders")
    @RateLimited("3/minute")
    public String orders() {
        return "no orders yet";
    }

    @GET
    @Path("/search")
    @RateLimited(
            value = {"5/minute", "100/day"},
            name = "search")
    public String search() {
        return "nothing found";
    }

    @GET
    @Path("/suggest")
    @RateLimited(name = "search")
    public String suggest() {
        return "nothing to suggest";
    }

    @GET
    @Path("/check")
    public String check() {
        return "this route is the application's own";
    }

    // The limits of the other methods are in rules.yaml.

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
    @Path("/later")
    @RateLimited
    public Uni<String> later() {
        return Uni.createFrom().item("done").onItem().delayIt().by(Duration.ofMillis(200));
    }

    @GET
    @Path("/broken")
    @RateLimited
    public String broken() {
        throw new IllegalStateException("This method always fails");
    }

    @GET
    @Path("/export")
    @RateLimited
    public Response export() {
        return Response.ok("60 rows").header("X-Sluice-Cost", "60").build();
    }

    @GET
    @Path("/unlock")
    @RateLimited
    public Response unlock(@QueryParam("code") String code) {
        return Response.status("1234".equals(code) ? 200 : 401).build();
    }
}
