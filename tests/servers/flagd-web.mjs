// Prints what flagd's web provider reads from the port that is given, at the start and at each change.
import { FlagdWebProvider } from "@openfeature/flagd-web-provider";
import { OpenFeature, ProviderEvents } from "@openfeature/web-sdk";

await OpenFeature.setContext({ targetingKey: "5c3d8535-f81a-4478-a6d3-afaa4d51199e" });
const options = { host: "127.0.0.1", port: Number(process.argv[2]), tls: false, maxRetries: -1 };
await OpenFeature.setProviderAndWait(new FlagdWebProvider(options));
const client = OpenFeature.getClient();

function print() {
  const values = [
    client.getBooleanValue("boolean-flag", false),
    client.getStringValue("targeting-key-flag", ""),
    client.getNumberValue("huge-integer-flag", 0),
    client.getNumberValue("float-flag", 0),
    client.getObjectValue("object-flag", {}).imagesPerPage,
    client.getStringValue("changing-flag", ""),
  ];
  console.log(JSON.stringify(values));
}

client.addHandler(ProviderEvents.ConfigurationChanged, print);
print();
