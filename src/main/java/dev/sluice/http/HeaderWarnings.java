package dev.sluice.http;

import dev.sluice.engine.Limiter;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.text.Words;
import java.util.List;
import java.util.logging.Logger;

/** Tells when a rule needs a header that no peer is trusted to send, because that rule then fails to tell clients apart. */
public final class HeaderWarnings {
    private static final Logger LOG = Logger.getLogger(HeaderWarnings.class.getName());

    private volatile List<String> current = List.of();

    /** Logs each warning once, now and whenever the rules change. Call it if clients send requests here themselves. */
    public void watch(Limiter limiter, TrustedProxies proxies) {
        if (proxies.addresses().ranges().isEmpty()) {
            limiter.onReload(() -> check(limiter.rules()));
            check(limiter.rules());
        }
    }

    private synchronized void check(RuleSet rules) {
        List<String> next = rules.attributes().headers().stream()
                .filter(source -> source.from() == HeaderSource.From.TRUSTED_PROXIES && rules.uses(source.attribute()))
                .map(source -> Words.printable(
                        ("The rules take %1$s from the header %2$s, but no peer is trusted to send it, so it is ignored."
                                        + " List the proxy that sets it in sluice.trusted-proxies, or write headers: {%1$s: {header: %2$s, from: anyone}}")
                                .formatted(source.attribute(), source.header())))
                .toList();
        next.stream().filter(warning -> !current.contains(warning)).forEach(LOG::warning);
        current = next;
    }

    public List<String> current() {
        return current;
    }
}
