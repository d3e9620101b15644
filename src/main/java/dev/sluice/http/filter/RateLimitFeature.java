package dev.sluice.http.filter;

import dev.sluice.http.guard.Endpoint;
import dev.sluice.http.guard.Guard;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import jakarta.ws.rs.container.DynamicFeature;
import jakarta.ws.rs.container.ResourceInfo;
import jakarta.ws.rs.core.FeatureContext;
import jakarta.ws.rs.ext.Provider;
import java.util.ArrayList;
import java.util.List;

/** Gives each {@link RateLimited} method its filter. Quarkus asks for those before it reads the settings, so they get their guard later. */
@Provider
@Singleton
public class RateLimitFeature implements DynamicFeature {
    private final List<RateLimitFilter> filters = new ArrayList<>();

    @Override
    public void configure(ResourceInfo resource, FeatureContext context) {
        Endpoint endpoint = Endpoint.of(resource.getResourceClass(), resource.getResourceMethod());
        if (endpoint != null) {
            RateLimitFilter filter = new RateLimitFilter(resource.getResourceClass(), endpoint);
            filters.add(filter);
            context.register(filter);
        }
    }

    /** This runs before the port opens, so that a mistake in the rules or in an annotation stops start-up. */
    void start(@Observes StartupEvent event, Guard guard, Instance<OwnResource> own) {
        guard.register(filters.stream().map(RateLimitFilter::endpoint).toList());
        filters.forEach(filter -> filter.bind(guard, own.isResolvable() ? own.get() : null));
    }
}
