import { compress, init } from "@bokuweb/zstd-wasm";
import xxhash from "xxhash-wasm";

await init();
const { h64Raw } = await xxhash();

/** Magic, "has a checksum", and a 2 MiB window. */
const HEADER = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x04, 0x58]);

/** One frame as DSH writes it: with a checksum and no content size. The compressor does the opposite. */
export function frame(text) {
  const content = Buffer.from(text);
  const packed = compress(content, 3);
  const singleSegment = packed[4] & 0x20;
  const sizeBytes = [singleSegment ? 1 : 0, 2, 4, 8][packed[4] >> 6];
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(Number(h64Raw(content) & 0xffffffffn));
  return Buffer.concat([HEADER, packed.subarray(5 + (singleSegment ? 0 : 1) + sizeBytes), checksum]);
}
