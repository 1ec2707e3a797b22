import { FlagdProvider } from "@openfeature/flagd-provider";

const resolverType = process.env.RESOLVER;

export default (endpoint) =>
  new FlagdProvider({
    resolverType,
    host: endpoint.host,
    port: endpoint.ports[resolverType === "rpc" ? "flagd-rpc" : "flagd-sync"],
    // By default it waits up to 5 s before it tries again.
    retryBackoffMs: 50,
    retryBackoffMaxMs: 100,
  });
