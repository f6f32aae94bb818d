import { PrometheusExporter, PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { emptyResource } from "@opentelemetry/resources";
import { MeterProvider, type GaugeMetricData, type MetricData } from "@opentelemetry/sdk-metrics";
import type { DetailLimits } from "./detail-selection.ts";
import { UsageProducer, type ExporterOptions } from "./producer.ts";

const [WITHOUT_TARGET_INFO, WITHOUT_SCOPE_INFO] = [true, true];
const serializer = new PrometheusSerializer("", false, undefined, WITHOUT_TARGET_INFO, WITHOUT_SCOPE_INFO);

/** Serializing is most of a scrape's cost, and the producer reuses the labels of a sample that has not changed. */
const knownLines = new WeakMap<object, { name: string; value: number; line: string }>();

function textOf(metric: MetricData): string {
  const { descriptor, dataPoints } = metric as GaugeMetricData;
  const { name } = descriptor;
  const fresh = dataPoints.filter(({ attributes, value }) => {
    const known = knownLines.get(attributes);
    return known?.name !== name || known.value !== value;
  });
  // The text format has no units, and the serializer would spell them the OpenTelemetry way.
  const metrics = [{ ...metric, descriptor: { ...descriptor, unit: "" }, dataPoints: fresh } as MetricData];
  const text = serializer.serialize({
    resource: emptyResource(),
    scopeMetrics: [{ scope: { name: "" }, metrics }],
  });
  const [help, type, ...lines] = text.split("\n");
  fresh.forEach(({ attributes, value }, index) =>
    knownLines.set(attributes, { name, value, line: lines[index] ?? "" }),
  );
  return `${help}\n${type}\n${dataPoints.map(({ attributes }) => knownLines.get(attributes)?.line).join("\n")}\n`;
}

/** Returns what answers a scrape. It rejects on any failure, where the SDK's own server would answer 200. */
export function createScraper(options: ExporterOptions, detail: DetailLimits): () => Promise<string> {
  const metricProducers = [new UsageProducer(options, detail)];
  const reader = new PrometheusExporter({ preventServerStart: true, metricProducers });
  // A reader collects only once it belongs to a provider.
  void new MeterProvider({ readers: [reader] });
  return async () => {
    const { resourceMetrics, errors } = await reader.collect();
    if (errors.length > 0) throw errors[0];
    return resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics.map(textOf)).join("");
  };
}
