import { OFREPWebProvider } from "@openfeature/ofrep-web-provider";

// By default it does not fall back to polling, and gives a request 10 s.
export default (endpoint) => new OFREPWebProvider({ baseUrl: endpoint.urls.ofrep, pollInterval: 100, timeoutMs: 1500 });
