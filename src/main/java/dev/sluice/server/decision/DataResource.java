package dev.sluice.server.decision;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.http.JsonText;
import dev.sluice.http.RateLimited;
import dev.sluice.http.RequestReader;
import io.smallrye.common.annotation.NonBlocking;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.MediaType;

/** The guarded resource. */
@Path("/data")
@RateLimited
public class DataResource {

    @GET
    @Produces(MediaType.APPLICATION_JSON)
    @NonBlocking
    public byte[] data(RoutingContext http) {
        return json(http.get(RequestReader.CLIENT));
    }

    /**
     * Builds the JSON as bytes, which are sent in one write. Serializing an object through a generator and a stream
     * would account for a fifth of the request's cost.
     */
    private static byte[] json(String client) {
        return ("{\"client\":\"" + JsonText.escape(client) + "\",\"ok\":true}").getBytes(UTF_8);
    }
}
