package dev.sluice.spring;

import dev.sluice.api.ApplicationSettings;
import dev.sluice.api.RateLimiter;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.web.servlet.handler.MappedInterceptor;

/** Builds the limiter from the {@code sluice.*} settings, unless the application has one, and puts it in front of the controllers. */
@AutoConfiguration
public class SluiceAutoConfiguration {
    private static final String LIMITER = "sluiceRateLimiter";
    private static final String NAME = "spring.application.name";

    /** An unknown setting in a file stops start-up, because ignoring it could leave a limit unenforced. */
    @Bean
    ApplicationSettings sluiceSettings(Environment environment) {
        BindHandler strict = new NoUnboundElementsBindHandler(BindHandler.DEFAULT, new UnboundElementsSourceFilter());
        return Binder.get(environment).bindOrCreate("sluice", Bindable.of(ApplicationSettings.class), strict);
    }

    /** Only a bean of this name replaces it, so that a limiter for something else cannot take over the annotations. */
    @Bean
    @ConditionalOnMissingBean(name = LIMITER)
    RateLimiter sluiceRateLimiter(ApplicationSettings settings, Environment environment) {
        // This logger reports an error when a connection breaks during its handshake. Sluice logs that itself, as an
        // outage.
        LoggingSystem.get(getClass().getClassLoader())
                .setLogLevel("io.vertx.redis.client.impl.RedisConnectionManager", LogLevel.OFF);
        return settings.limiter(environment.getProperty(NAME));
    }

    /** If the application has a limiter of its own, that is the one to inject. Spring's {@code @Fallback} would need Boot 3.4. */
    @Bean
    static BeanFactoryPostProcessor sluiceLimiterGivesWay() {
        return beans -> {
            List<String> others = Stream.of(beans.getBeanNamesForType(RateLimiter.class, true, false))
                    .filter(name -> !name.equals(LIMITER) && beans.containsBeanDefinition(name))
                    .toList();
            if (others.size() == 1 && !beans.getBeanDefinition(LIMITER).isPrimary()) {
                beans.getBeanDefinition(others.get(0)).setPrimary(true);
            }
        };
    }

    @Bean
    StrayAnnotations sluiceStrayAnnotations(ListableBeanFactory beans) {
        return new StrayAnnotations(beans);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MappedInterceptor.class)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class Mvc {
        @Bean
        RateLimitInterceptor sluiceInterceptor(
                ApplicationSettings settings,
                @Qualifier(LIMITER) RateLimiter limiter,
                Environment environment,
                ListableBeanFactory beans) {
            return new RateLimitInterceptor(settings.guard(limiter, environment.getProperty(NAME)), beans);
        }

        /** Every handler mapping finds a bean of this type by itself, however the application has set up Spring MVC. */
        @Bean
        MappedInterceptor sluiceMappedInterceptor(RateLimitInterceptor interceptor) {
            return new MappedInterceptor(null, interceptor);
        }

        @Bean
        SettlingFilter sluiceSettlingFilter() {
            return new SettlingFilter();
        }
    }
}
