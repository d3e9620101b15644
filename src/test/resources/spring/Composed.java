package example;

import dev.sluice.api.RateLimiter;
import dev.sluice.http.RateLimited;
import dev.sluice.node.Engine;
import java.io.IOException;
import java.io.Writer;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Field;
import java.util.concurrent.Semaphore;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.AliasFor;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ResponseBody;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** The tests add this controller to the Spring example. It uses what only Spring offers. */
@Controller
public class Composed {
    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited("2/hour")
    public @interface Twice {}

    @Retention(RetentionPolicy.RUNTIME)
    @Twice
    public @interface Public {}

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited
    public @interface Throttled {
        @AliasFor(annotation = RateLimited.class, attribute = "value")
        String[] to();
    }

    /** The application has a limiter of its own, for something else. */
    @Configuration
    static class Partner {
        @Bean
        RateLimiter partnersPace() {
            return RateLimiter.of("77/hour");
        }
    }

    private final RateLimiter limiter;
    private final RateLimiter ofSluice;
    private final Semaphore finish = new Semaphore(0);

    Composed(RateLimiter limiter, @Qualifier("sluiceRateLimiter") RateLimiter ofSluice) {
        this.limiter = limiter;
        this.ofSluice = ofSluice;
    }

    /** An application has no metrics of Sluice, so this looks inside. */
    @GetMapping("/v1/in-flight")
    @ResponseBody
    public String inFlight() throws ReflectiveOperationException {
        Field field = ofSluice.getClass().getDeclaredField("engine");
        field.setAccessible(true);
        return ""
                + ((Engine) field.get(ofSluice))
                        .limiter()
                        .autoLimits()
                        .get("auto")
                        .inFlight();
    }

    @GetMapping("/v1/proceed")
    @ResponseBody
    public String proceed() {
        finish.release();
        return "";
    }

    /** This and the next two wait before they begin their response, and again before they end it. */
    @GetMapping("/v1/download")
    @RateLimited
    public StreamingResponseBody download() {
        return out -> {
            finish.acquireUninterruptibly();
            // The client does not read this much, so the write blocks.
            out.write(new byte[30_000_000]);
            finish.acquireUninterruptibly();
        };
    }

    @GetMapping("/v1/written")
    @RateLimited
    public void written(Writer out) throws IOException {
        finish.acquireUninterruptibly();
        out.append("begun").flush();
        finish.acquireUninterruptibly();
    }

    @GetMapping("/v1/emitted")
    @RateLimited
    public SseEmitter emitted() {
        SseEmitter events = new SseEmitter(0L);
        new Thread(() -> {
                    try {
                        finish.acquireUninterruptibly();
                        events.send("begun");
                        finish.acquireUninterruptibly();
                        events.complete();
                    } catch (IOException e) {
                        events.completeWithError(e);
                    }
                })
                .start();
        return events;
    }

    @GetMapping("/v1/partner")
    @ResponseBody
    public String partner() {
        return "" + limiter.tryAcquire("partner").remaining().orElseThrow();
    }

    @GetMapping("/v1/deep")
    @ResponseBody
    @Public
    public String deep() {
        return "";
    }

    @GetMapping("/v1/aliased")
    @ResponseBody
    @Throttled(to = "1/hour")
    public String aliased() {
        return "";
    }

    @GetMapping("/v1/old")
    @RateLimited(value = "3/hour", name = "page")
    public String old() {
        return "forward:/v1/new";
    }

    @GetMapping("/v1/to-export")
    @RateLimited
    public String toExport() {
        return "forward:/v1/export";
    }

    @GetMapping("/v1/side-door")
    public String sideDoor() {
        return "forward:/v1/new";
    }

    @GetMapping("/v1/new")
    @ResponseBody
    @RateLimited(name = "page")
    public String page() {
        return "";
    }
}
