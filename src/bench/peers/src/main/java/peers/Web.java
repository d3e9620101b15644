package peers;

import dev.sluice.http.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** An application that does nothing, so that a limiter's cost shows as much as it can. */
@SpringBootApplication
@EnableCaching
@RestController
public class Web {
    public static void main(String[] arguments) {
        SpringApplication.run(Web.class, arguments);
    }

    @GetMapping("/plain")
    public String plain() {
        return "ok";
    }

    @GetMapping("/annotated")
    @RateLimited("1000/s")
    public String annotated() {
        return "ok";
    }
}
