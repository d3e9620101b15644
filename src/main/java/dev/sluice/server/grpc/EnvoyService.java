package dev.sluice.server.grpc;

import com.google.protobuf.ByteString;
import dev.sluice.engine.BatchDecision;
import dev.sluice.engine.Limiter;
import dev.sluice.engine.decision.Charge;
import dev.sluice.engine.decision.Decision;
import dev.sluice.engine.decision.Reading;
import dev.sluice.http.CorsHeaders;
import dev.sluice.http.LimitHeaders;
import dev.sluice.http.Problem;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.limit.Limit;
import dev.sluice.rules.limit.Mode;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.server.grpc.wire.Answer;
import dev.sluice.server.grpc.wire.Code;
import dev.sluice.server.grpc.wire.Count;
import dev.sluice.server.grpc.wire.Descriptor;
import dev.sluice.server.grpc.wire.DescriptorStatus;
import dev.sluice.server.grpc.wire.Pair;
import dev.sluice.server.grpc.wire.Question;
import dev.sluice.server.grpc.wire.Quota;
import dev.sluice.server.grpc.wire.Span;
import dev.sluice.server.grpc.wire.Unit;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.time.Micros;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Translates the messages of Envoy's rate limit service to requests, and decisions back. */
// Protobuf's lite runtime finds the messages' fields by reflection, and reads them through Unsafe.
@RegisterForReflection(
        classNames = "sun.misc.Unsafe",
        targets = {
            Question.class,
            Descriptor.class,
            Answer.class,
            DescriptorStatus.class,
            Quota.class,
            Pair.class,
            Count.class,
            Span.class
        })
public record EnvoyService(Limiter limiter, LimitHeaders headers, TrustedProxies proxies) {
    private static final int MAX_DESCRIPTORS = 100;
    private static final String FORWARDED_FOR = "x-forwarded-for";
    private static final Map<Long, Unit> UNITS = Map.of(
            Micros.SECOND,
            Unit.SECOND,
            Micros.MINUTE,
            Unit.MINUTE,
            Micros.HOUR,
            Unit.HOUR,
            Micros.DAY,
            Unit.DAY,
            7 * Micros.DAY,
            Unit.WEEK,
            Limit.WEEK,
            Unit.WEEK,
            Limit.MONTH,
            Unit.MONTH);

    /** Builds one request for each descriptor. Throws {@link BadInputException} if the call is invalid. */
    List<Request> requests(Question question, @Nullable String traceparent) {
        if (question.getDescriptorsCount() > MAX_DESCRIPTORS) {
            throw new BadInputException("A call has at most " + MAX_DESCRIPTORS + " descriptors");
        }
        List<Request> requests = new ArrayList<>(question.getDescriptorsCount());
        for (int i = 0; i < question.getDescriptorsCount(); i++) {
            requests.add(request(question, question.getDescriptors(i), traceparent));
        }
        return requests;
    }

    CompletableFuture<BatchDecision> decide(List<Request> requests) {
        return limiter.decideTogether(requests);
    }

    private Request request(Question question, Descriptor descriptor, @Nullable String traceparent) {
        Map<String, String> entries = new HashMap<>();
        for (Pair entry : descriptor.getEntriesList()) {
            entries.merge(
                    CaseFolding.fold(entry.getKey()),
                    entry.getValue().toStringUtf8(),
                    (first, second) -> first.equals(second) ? first : first + "," + second);
        }
        RuleSet rules = limiter.rules();
        Request request =
                new Request().set(Request.DOMAIN, question.getDomain()).set(Request.TRACEPARENT, traceparent);
        entries.forEach((key, value) -> rules.attributesNamed(key).forEach(attribute -> request.set(attribute, value)));
        Address peer = Address.parse(entries.getOrDefault(Request.REMOTE_ADDRESS, ""));
        if (proxies.contains(peer) && entries.containsKey(FORWARDED_FOR)) {
            request.from(proxies.client(List.of(entries.get(FORWARDED_FOR)), peer));
        }
        long hits = descriptor.hasHitsAddend()
                ? descriptor.getHitsAddend().getValue()
                : Math.max(1, Integer.toUnsignedLong(question.getHitsAddend()));
        if (hits < 0 || hits > Limit.MAX_COUNT) {
            throw new BadInputException("hits_addend must be at most " + Limit.MAX_COUNT);
        }
        Mode mode = hits == 0 ? Mode.PEEK : descriptor.getIsNegativeHits() ? Mode.REFUND : Mode.CONSUME;
        return request.costing(Math.max(1, hits))
                .estimating(descriptor.hasHitsAddend() ? hits : 0)
                .in(mode);
    }

    /** The answer for a decision that did not fail. */
    Answer answer(BatchDecision batch, List<Request> requests) {
        Decision overall = batch.overall();
        Answer.Builder answer = Answer.newBuilder().setOverallCode(code(overall));
        batch.each().forEach(decision -> answer.addStatuses(status(decision)));
        BiConsumer<CharSequence, CharSequence> header = (name, value) -> answer.addResponseHeadersToAdd(
                Pair.newBuilder().setKey(name.toString()).setValue(ByteString.copyFromUtf8(value.toString())));
        RuleSet rules = limiter.rules();
        if (rules.cors() != null) {
            requests.stream()
                    .map(request -> request.get(Request.ORIGIN))
                    .filter(Objects::nonNull)
                    .findFirst()
                    .ifPresent(origin -> CorsHeaders.write(rules, origin, !overall.allowed(), header));
        }
        if (overall.allowed()) {
            // Envoy adds these headers to the backend's response, so leave cache control to the backend.
            headers.writeLimits(overall, header);
        } else {
            headers.write(overall, header);
            header.accept("Content-Type", "application/json");
            answer.setRawBody(ByteString.copyFrom(Problem.of(overall).json()));
        }
        return answer.build();
    }

    private static DescriptorStatus.Builder status(Decision decision) {
        DescriptorStatus.Builder status = DescriptorStatus.newBuilder().setCode(code(decision));
        Charge receipt = decision.tightest();
        if (receipt == null) {
            return status;
        }
        Reading tightest = receipt.tightest();
        long micros = decision.allowed() || tightest.waitMicros() == Micros.NEVER
                ? tightest.resetMicros()
                : tightest.waitMicros();
        return status.setLimitRemaining((int) Math.min(tightest.remaining(), Integer.MAX_VALUE))
                .setDurationUntilReset(Span.newBuilder().setSeconds(Micros.ceilSeconds(micros)))
                .setCurrentLimit(Quota.newBuilder()
                        .setName(receipt.rule().name())
                        .setRequestsPerUnit((int) Math.min(tightest.limit().count(), Integer.MAX_VALUE))
                        .setUnit(UNITS.getOrDefault(tightest.limit().windowMicros(), Unit.NO_UNIT)));
    }

    private static Code code(Decision decision) {
        return decision.allowed() ? Code.OK : Code.OVER_LIMIT;
    }
}
