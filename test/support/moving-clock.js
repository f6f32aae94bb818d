// Preloaded with `--import`. The clock stands at the epoch ms in the file that $CLOCK_FILE names.
import { readFileSync } from "node:fs";

Date.now = () => Number(readFileSync(process.env.CLOCK_FILE, "utf8"));
