import { FlagdProvider } from "@openfeature/flagd-provider";

const resolverType = process.env.MODE;

export default ({ host, ports }) =>
  new FlagdProvider({
    resolverType,
    host,
    port: ports[resolverType === "rpc" ? "flagd-rpc" : "flagd-sync"],
    deadlineMs: 2000,
    retryBackoffMs: 100,
    retryBackoffMaxMs: 200,
  });
