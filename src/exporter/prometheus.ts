import { PrometheusExporter, PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import type { DetailLimits } from "./detail-selection.ts";
import { UsageProducer, type ExporterOptions } from "./producer.ts";

/** Returns what answers a scrape. It rejects on any failure, where the SDK's own server would answer 200. */
export function createScraper(options: ExporterOptions, detail: DetailLimits): () => Promise<string> {
  const metricProducers = [new UsageProducer(options, detail)];
  const reader = new PrometheusExporter({ preventServerStart: true, metricProducers });
  // A reader collects only once it belongs to a provider.
  void new MeterProvider({ readers: [reader] });
  const [withoutTargetInfo, withoutScopeInfo] = [true, true];
  const serializer = new PrometheusSerializer("", false, undefined, withoutTargetInfo, withoutScopeInfo);
  return async () => {
    const { resourceMetrics, errors } = await reader.collect();
    if (errors.length > 0) throw errors[0];
    // The text format has no units, and the serializer would spell them the OpenTelemetry way.
    for (const { descriptor } of resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics)) {
      Object.assign(descriptor, { unit: "" });
    }
    return serializer.serialize(resourceMetrics);
  };
}
