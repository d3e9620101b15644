package dev.sluice.server.app;

import dev.sluice.http.Problem;
import dev.sluice.http.filter.OwnResource;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.server.decision.DataResource;
import dev.sluice.server.transport.LongHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Decides who may use {@code /data}. That resource trusts any client name and charges the same counters as real
 * traffic, so once rules, a limit or a proxy are configured, only loopback and trusted addresses may use it.
 */
final class DataAccess implements OwnResource {
    private static final Problem DENIED =
            new Problem(403, "This address is not in sluice.callers or sluice.trusted-proxies");

    private final AddressRanges loopback = new AddressRanges(List.of("127.0.0.0/8", "::1"));
    private final boolean open;
    private final Predicate<@Nullable Address> trusted;

    DataAccess(Settings settings, Predicate<@Nullable Address> trusted) {
        this.open = settings.rules().isEmpty()
                && settings.limit().isEmpty()
                && !RouteSettings.hasAny(settings)
                && settings.tcp().isEmpty();
        this.trusted = trusted;
    }

    @Override
    public Class<?> type() {
        return DataResource.class;
    }

    @Override
    public @Nullable Problem denial(@Nullable Address peer) {
        return open || loopback.contains(peer) || trusted.test(peer) ? null : DENIED;
    }

    @Override
    public void beforeWaiting(HttpServerRequest request) {
        LongHeaders.drop(request);
    }
}
