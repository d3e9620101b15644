package example;

import dev.sluice.http.RateLimited;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

@RestController
@RequestMapping("/v1")
public class Orders {
    @GetMapping("/orders")
    @RateLimited("3/minute")
    public String orders() {
        return "no orders yet";
    }

    @GetMapping("/search")
    @RateLimited(
            value = {"5/minute", "100/day"},
            name = "search")
    public String search() {
        return "nothing found";
    }

    @GetMapping("/suggest")
    @RateLimited(name = "search")
    public String suggest() {
        return "nothing to suggest";
    }

    @GetMapping("/check")
    public String check() {
        return "this route is the application's own";
    }

    // The limits of the other methods are in rules.yaml.

    @GetMapping("/report")
    @RateLimited
    public String report() {
        return "made on " + Thread.currentThread().getName();
    }

    /** A stream holds its in-flight slot until it ends or its client hangs up. */
    @GetMapping("/events")
    @RateLimited
    public SseEmitter events() {
        SseEmitter events = new SseEmitter(0L);
        tick(events);
        return events;
    }

    private static void tick(SseEmitter events) {
        try {
            events.send("tick");
            soon("").thenRun(() -> tick(events));
        } catch (IOException hungUp) {
            events.completeWithError(hungUp);
        }
    }

    @GetMapping("/later")
    @RateLimited
    public CompletableFuture<String> later() {
        return soon("done");
    }

    private static CompletableFuture<String> soon(String value) {
        return new CompletableFuture<String>().completeOnTimeout(value, 200, TimeUnit.MILLISECONDS);
    }

    @GetMapping("/broken")
    @RateLimited
    public String broken() {
        throw new IllegalStateException("This method always fails");
    }

    @GetMapping("/export")
    @RateLimited
    public ResponseEntity<String> export() {
        return ResponseEntity.ok().header("X-Sluice-Cost", "60").body("60 rows");
    }

    @GetMapping("/unlock")
    @RateLimited
    public ResponseEntity<String> unlock(@RequestParam String code) {
        return ResponseEntity.status(code.equals("1234") ? 200 : 401).build();
    }
}
