package dev.sluice.server.proxy;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.ChargeLists;
import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.Response;
import dev.sluice.rules.TokenUsage;
import dev.sluice.rules.request.Request;
import dev.sluice.server.audit.AccessLog;
import dev.sluice.server.proxy.llm.UsageMeter;
import dev.sluice.support.tasks.ThrottledLog;
import dev.sluice.support.text.Words;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Works out what one call to an LLM costs under each rule that counts tokens or their price. */
final class TokenBill {
    private static final ThrottledLog LOG = new ThrottledLog(TokenBill.class);

    /** The ends of the paths at which providers only count tokens or check text. */
    private static final Pattern GENERATES_NOTHING =
            Pattern.compile(".*(/count_tokens|/input_tokens|:counttokens|/tokenize|/moderations)");

    private final List<Charge> receipts;
    private final Request request;
    private final BackendFigures figures;

    /** It is null for as long as the estimate stands. */
    private @Nullable TokenUsage usage;

    private boolean reported;
    private boolean atLeastTheEstimate;

    private TokenBill(List<Charge> receipts, BackendFigures figures) {
        this.receipts = receipts;
        this.request = receipts.get(0).request();
        this.figures = figures;
    }

    /** Returns null unless one of the decision's rules counts tokens or their price. */
    static @Nullable TokenBill of(Decision decision, BackendFigures figures) {
        Predicate<Charge> countsTokens = receipt -> receipt.rule().metering().tokens();
        return ChargeLists.any(decision.receipts(), countsTokens)
                ? new TokenBill(
                        decision.receipts().stream().filter(countsTokens).toList(), figures)
                : null;
    }

    /** The call reached no backend, or was answered with an error. */
    void onFailure() {
        usage = TokenUsage.NONE;
    }

    /** The response has {@code ended}, or has been cut short. */
    void onAnswer(UsageMeter meter, boolean ended) {
        Request.Tokens size = requireNonNullElse(request.tokens(), new Request.Tokens(0, 0, false));
        // An estimate of the input is as rough here as it was at admission, so it is capped in the same way. A budget
        // in money pays for all of it, because hanging up just before the usage would otherwise be a discount.
        long input =
                ChargeLists.any(receipts, receipt -> receipt.rule().metering().isMoney())
                        ? size.input()
                        : receipts.stream().mapToLong(Charge::cost).reduce(size.input(), Math::min);
        UsageMeter.Measured measured = meter.finish(input, ended);
        boolean free = measured.empty() && generatesNothing();
        usage = free ? TokenUsage.NONE : measured.tokens();
        reported = measured.reported();
        atLeastTheEstimate = !free && !reported && ((ended && !measured.failed()) || size.background());
        if (atLeastTheEstimate && !size.background()) {
            figures.onNoUsage();
            LOG.warn(() -> "The answer to " + Words.quote(String.valueOf(request.path()))
                    + " had no usage that Sluice understands, so its tokens were estimated");
        }
    }

    private boolean generatesNothing() {
        boolean reads = request.tokens() == null && !"POST".equals(request.get(Request.METHOD));
        return reads
                || GENERATES_NOTHING
                        .matcher(String.valueOf(request.foldedPath()))
                        .matches();
    }

    long costOf(Charge receipt) {
        long cost = usage == null || receipt.rule().fixesCost(receipt.request())
                ? receipt.cost()
                : receipt.rule().metering().costOf(usage, receipt.request());
        return atLeastTheEstimate ? Math.max(cost, receipt.cost()) : cost;
    }

    /** The tokens that were charged, or that were counted if the rules count only money. */
    long tokens() {
        return receipts.stream()
                .filter(receipt -> !receipt.rule().metering().isMoney())
                .mapToLong(this::costOf)
                .findFirst()
                .orElse(usage == null ? 1 : usage.total());
    }

    AccessLog.Metered forLog(@Nullable Response response) {
        Long price = receipts.stream()
                .filter(receipt -> receipt.rule().metering().isMoney())
                .map(receipt -> receipt.rule().metering().forgives(response) ? 0 : costOf(receipt))
                .max(Comparator.naturalOrder())
                .orElse(null);
        return new AccessLog.Metered(request.get(Request.MODEL), reported ? usage : null, price);
    }
}
