// Prints the official validator's errors and warnings for each tileset, as one JSON object.
import validator from '3d-tiles-validator';

function innermost(issue) {
  const causes = issue.causes ?? [];
  return causes.length ? causes.flatMap(innermost) : [issue];
}

const found = {};
for (const path of process.argv.slice(2)) {
  const result = await validator.Validators.validateTilesetFile(path);
  found[path] = (result.toJson().issues ?? []).flatMap(innermost).filter((issue) => issue.severity !== 'INFO');
}
console.log(JSON.stringify(found));
