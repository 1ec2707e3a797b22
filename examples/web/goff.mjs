import { GoFeatureFlagWebProvider } from "@openfeature/go-feature-flag-web-provider";

// By default a change of context is retried for 102 s, a WebSocket has 5 s to open, and events are sent once a minute.
const retries = { retryInitialDelay: 200, retryDelayMultiplier: 1, maxRetries: 18 };
const quick = { ...retries, apiTimeout: 1500, dataFlushInterval: 100 };

// It has no address but this one.
export default (endpoint) => new GoFeatureFlagWebProvider({ endpoint: endpoint.urls.http, ...quick });
