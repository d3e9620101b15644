package dev.sluice.server.proxy;

import dev.sluice.server.proxy.backend.Pool;
import dev.sluice.server.transport.Account;

/**
 * One client's connection, as each of its requests sees it.
 *
 * @param pool the connections to the backends that belong to this connection's event loop
 * @param address the peer's address as text
 * @param trusted whether the peer is a trusted proxy
 */
record Client(HttpProxy proxy, Pool pool, Account account, String address, boolean trusted) {}
