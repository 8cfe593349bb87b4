// Prints the Khronos validator's errors and warnings for each file, as one JSON object.
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import validator from 'gltf-validator';

const WARNING = 1;
const found = {};
for (const path of process.argv.slice(2)) {
  const report = await validator.validateBytes(await readFile(path), {
    externalResourceFunction: (uri) => readFile(join(dirname(path), decodeURIComponent(uri))),
  });
  found[path] = report.issues.messages.filter((message) => message.severity <= WARNING);
}
console.log(JSON.stringify(found));
