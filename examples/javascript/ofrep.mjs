import { OFREPProvider } from "@openfeature/ofrep-provider";

export default (endpoint) => new OFREPProvider({ baseUrl: endpoint.urls.ofrep });
