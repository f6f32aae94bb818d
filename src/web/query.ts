import * as v from "valibot";

/** A query parameter that counts something. */
export function wholeNumber(name: string, min: number, max: number): v.GenericSchema<string, number> {
  const message = `${name} must be a whole number from ${min} to ${max}.`;
  return v.pipe(
    v.string(),
    v.digits(message),
    v.transform(Number),
    v.minValue(min, message),
    v.maxValue(max, message),
  );
}
