package example;

import dev.sluice.http.RateLimited;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;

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

    @GET
    @Path("/check")
    public String check() {
        return "this route is the application's own";
    }
}
