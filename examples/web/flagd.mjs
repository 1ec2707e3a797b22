import { FlagdWebProvider } from "@openfeature/flagd-web-provider";

// By default it waits up to a minute before it tries again.
export default ({ host, ports }) => new FlagdWebProvider({ host, port: ports["flagd-rpc"], tls: false, maxDelay: 100 });
