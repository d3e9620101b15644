package example;

import jakarta.annotation.Priority;
import jakarta.ws.rs.Priorities;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.container.ContainerRequestFilter;
import jakarta.ws.rs.core.SecurityContext;
import jakarta.ws.rs.ext.Provider;
import java.security.Principal;
import java.util.Map;

/** Stands for an application's own authentication. Sluice counts each principal by its name. */
@Provider
@Priority(Priorities.AUTHENTICATION)
public class SignIn implements ContainerRequestFilter {
    private static final Map<String, String> USERS = Map.of("Bearer anas-secret", "ana", "Bearer bens-secret", "ben");

    @Override
    public void filter(ContainerRequestContext request) {
        String user = USERS.get(String.valueOf(request.getHeaderString("Authorization")));
        if (user != null) {
            request.setSecurityContext(new SignedIn(() -> user));
        }
    }

    private record SignedIn(Principal getUserPrincipal) implements SecurityContext {
        @Override
        public boolean isUserInRole(String role) {
            return false;
        }

        @Override
        public boolean isSecure() {
            return false;
        }

        @Override
        public String getAuthenticationScheme() {
            return "Bearer";
        }
    }
}
