// Written by `postern wrap`. It points discord.js at POSTERN_URL.
import Module from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

const name = '@discordjs/rest';
const redirect = (rest) => (rest.DefaultRestOptions.api = `${process.env.POSTERN_URL}/api`);

// discord.js requires the package, from wherever it is installed.
const load = Module._load;
Module._load = function (request, ...more) {
  const loaded = load.call(this, request, ...more);
  if (request === name) redirect(loaded);
  return loaded;
};

// A bot that imports the package itself gets a second copy.
let file;
try {
  file = Module.createRequire(path.resolve(process.argv[1] ?? '.', 'entry')).resolve(name);
} catch {
  // This process, such as npm, does not have it.
}
if (file) redirect(await import(pathToFileURL(file.replace(/\.js$/, '.mjs'))));
