package example;

import dev.sluice.api.RateLimiter;
import dev.sluice.http.RateLimited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.AliasFor;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ResponseBody;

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

    Composed(RateLimiter limiter) {
        this.limiter = limiter;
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
