import { FlagdProvider } from "@openfeature/flagd-provider";

const resolverType = process.env.RESOLVER;

export default (endpoint) =>
  new FlagdProvider({
    resolverType,
    host: endpoint.host,
    port: endpoint.ports[resolverType === "rpc" ? "flagd-rpc" : "flagd-sync"],
    // Initialisation gives up after this. The default of 500 ms is too little on a busy machine.
    deadlineMs: 1000,
    // By default it waits up to 5 s before it tries again.
    retryBackoffMs: 50,
    retryBackoffMaxMs: 100,
  });
