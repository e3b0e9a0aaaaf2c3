import { splitProxy } from "./network.js";

const SECRET_NAME =
  /(?<!max.?)token(?!iz)|secret|passw|passphrase|credential|cookie|authorization|api.?key|(?:^|[_-])(?:key|pass|pwd|pat|auth|sig)$/i;
// `TOKEN_TYPE` or `SECRET_NAME` tells of a secret, and holds none.
const SETTING_NAME = /[_-](?:type|mode|name|method|provider|backend|store|limit|ttl|env|enabled)$/i;
// Up to three words or short numbers: `production`, `eu-west-1`, `Europe/Berlin`, `localhost:5432`.
const ORDINARY = /^(?:(?:\p{Lu}?\p{Ll}{1,15}|\p{Lu}{1,15}|\d{1,5})(?:[-_./:](?!$)|$)){1,3}$/u;
const TOKEN_SHAPE = /^(?=.*\d)(?=.*[a-z])[\w+=-]{20,}$/i;
const PATH_SHAPE = /^(?:[~.]*[/\\]|[a-z]:\\)/i;

/** The parts of a named value that look secret: all of it, the token after `Bearer`, or what a URL carries. */
export function findSecrets(name: string, value: string): string[] {
  const setting = /^(?:true|false|none|\d{1,5})$/i.test(value) || (SETTING_NAME.test(name) && ORDINARY.test(value));
  const named = SECRET_NAME.test(name) && !setting && !isPath(value);
  const whole = named || TOKEN_SHAPE.test(value) ? [value.replace(/^(?:bearer|basic|token) +/i, "")] : [];
  const password = /^[a-z][\w+.-]*:\/\/[^/:@]*:([^/]+)@/i.exec(value)?.slice(1) ?? [];
  const query = [...value.matchAll(/[?&]([\w-]+)=([^&#]+)/g)].flatMap(([, key = "", part = ""]) =>
    SECRET_NAME.test(key) ? [part] : [],
  );
  // A proxy's address often has no scheme.
  const ofProxy = /_proxy$/i.test(name) && splitProxy(value).password;
  return [...whole, ...(ofProxy ? [ofProxy] : password), ...query];
}

/** The secrets in a command line: `--token X`, `--token=X`, `KEY=X`, `Authorization: X` and URLs. */
export function findArgumentSecrets(args: readonly string[]): string[] {
  return args.flatMap((argument, index) => {
    const [, name, value] = /^([\w-]+)(?:=|: ?(?!\/\/))(.+)$/s.exec(argument) ?? [];
    if (name && value) return findSecrets(name, value);
    const before = args[index - 1] ?? "";
    if (argument.startsWith("-")) return [];
    // Without a flag that says so, a long word is more likely a package than a token.
    const flag = /^-[\w-]+$/.test(before) && SECRET_NAME.test(before);
    return flag ? findSecrets(before, argument) : findSecrets("", argument).filter((secret) => secret !== argument);
  });
}

/** A value that the user keeps out of the config is taken for a secret, unless it is short, a word or a place. */
export function findVariableSecrets(name: string, value: string): string[] {
  const plain =
    value.length < 8 || ORDINARY.test(value) || isPath(value) || /^https?:\/\/|^[^\s@]+@[^\s@]+$/.test(value);
  return [...findSecrets(name, value), ...(plain || /^(?:USER(?:NAME)?|LOGNAME|LANG|TZ)$/.test(name) ? [] : [value])];
}

function isPath(value: string): boolean {
  return PATH_SHAPE.test(value) && !/^[\w+/]{32,}={0,2}$/.test(value);
}
