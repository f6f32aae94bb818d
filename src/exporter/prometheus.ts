import { PrometheusExporter, PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { emptyResource } from "@opentelemetry/resources";
import {
  MeterProvider,
  type DataPoint,
  type GaugeMetricData,
  type MetricData,
} from "@opentelemetry/sdk-metrics";
import type { DetailLimits } from "./detail-selection.ts";
import { UsageProducer, type ExporterOptions } from "./producer.ts";

const [WITHOUT_TARGET_INFO, WITHOUT_SCOPE_INFO] = [true, true];
const serializer = new PrometheusSerializer("", false, undefined, WITHOUT_TARGET_INFO, WITHOUT_SCOPE_INFO);

/** One metric as it was last written out. */
interface Family {
  points: DataPoint<number>[];
  lines: string[];
  text: string;
}

function isSame(point: DataPoint<number>, other: DataPoint<number> | undefined): boolean {
  return point.attributes === other?.attributes && point.value === other.value;
}

/** Serializing is most of a scrape's cost, and the producer reuses the labels of a sample that has not changed. */
function familyOf(metric: MetricData, last: Family | undefined): Family {
  const { descriptor, dataPoints: points } = metric as GaugeMetricData;
  if (last?.points.length === points.length && points.every((point, at) => isSame(point, last.points[at])))
    return last;
  const places = new Map(last?.points.map(({ attributes }, at) => [attributes, at]));
  const known = points.map((point) => {
    const at = places.get(point.attributes);
    return at !== undefined && isSame(point, last?.points[at]) ? last?.lines[at] : undefined;
  });
  const dataPoints = points.filter((_, at) => known[at] === undefined);
  // The text format has no units, and the serializer would spell them the OpenTelemetry way.
  const metrics = [{ ...metric, descriptor: { ...descriptor, unit: "" }, dataPoints } as MetricData];
  const scopeMetrics = [{ scope: { name: "" }, metrics }];
  const [help, type, ...fresh] = serializer
    .serialize({ resource: emptyResource(), scopeMetrics })
    .split("\n");
  let next = 0;
  const lines = known.map((line) => line ?? fresh[next++] ?? "");
  return { points, lines, text: `${help}\n${type}\n${lines.join("\n")}\n` };
}

/** Returns what answers a scrape. It rejects on any failure, where the SDK's own server would answer 200. */
export function createScraper(options: ExporterOptions, detail: DetailLimits): () => Promise<string> {
  const metricProducers = [new UsageProducer(options, detail)];
  const reader = new PrometheusExporter({ preventServerStart: true, metricProducers });
  // A reader collects only once it belongs to a provider.
  void new MeterProvider({ readers: [reader] });
  let families = new Map<string, Family>();
  return async () => {
    const { resourceMetrics, errors } = await reader.collect();
    if (errors.length > 0) throw errors[0];
    const metrics = resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
    families = new Map(
      metrics.map((metric) => [
        metric.descriptor.name,
        familyOf(metric, families.get(metric.descriptor.name)),
      ]),
    );
    return Array.from(families.values(), ({ text }) => text).join("");
  };
}
