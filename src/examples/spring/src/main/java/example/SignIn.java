package example;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.security.Principal;
import java.util.Map;
import org.springframework.stereotype.Component;

/** Stands for an application's own authentication, such as Spring Security. Sluice counts each principal by its name. */
@Component
public class SignIn extends HttpFilter {
    private static final Map<String, String> USERS = Map.of("Bearer anas-secret", "ana", "Bearer bens-secret", "ben");

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        String user = USERS.get(String.valueOf(request.getHeader("Authorization")));
        chain.doFilter(
                new HttpServletRequestWrapper(request) {
                    @Override
                    public Principal getUserPrincipal() {
                        return user == null ? null : () -> user;
                    }
                },
                response);
    }
}
