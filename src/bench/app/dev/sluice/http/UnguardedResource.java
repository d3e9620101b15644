package dev.sluice.http;

import dev.sluice.http.server.DataResource;
import io.smallrye.common.annotation.NonBlocking;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.HeaderParam;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.core.MediaType;

/** {@code /data} without its filter, as a baseline. Only benchmark builds have it. */
@Path("/unguarded")
public class UnguardedResource {
    @GET
    @Produces(MediaType.APPLICATION_JSON)
    @NonBlocking
    public byte[] data(@HeaderParam("X-Client-Id") String client) {
        return DataResource.json(client);
    }
}
