// Recording: each call of a function appends its arguments, as they were and as it left them, and its result to a file.
// Only plain data is written, as a line of JSON: `[name, arguments, [arguments afterwards, result]]`.
// In JavaScript and Python, its first calls can also be repeated with one number 0, one list empty or one flag false.
import type { Definition } from './functions.ts';
import { targetsOf } from './names.ts';
import type { Probeable } from './probes.ts';
import { type Replacement, replaced } from './tree.ts';

const most = { calls: 2000, characters: 2000, variations: 8, ms: 200 };
const insert = (at: number, text: string) => ({ start: at, end: at, text });

/** What makes a top-level function record its calls. Undefined where that cannot be done. */
export function recording({ node, body, name }: Definition): Replacement[] | undefined {
  const { syntax, text } = node.source;
  const parameters = node.child('parameters');
  const isDeferred = node.has('async') || node.has('*') || node.childrenOf('decorator').length > 0;
  if (!parameters || !/^\w+$/.test(name) || isDeferred) return undefined;
  if (syntax === 'python') return [insert(text.length, `\n${name} = _gatechart_record(${name})\n`)];
  const given = targetsOf(parameters)
    .map((target) => target.text)
    .filter((each) => each !== '_');
  if (syntax === 'js') {
    const canRepeat = !parameters.all().some(({ type }) => /^(object|array|rest)_pattern$/.test(type));
    const call = `gatechartRecord('${name}', [${given}], ${canRepeat}, () => `;
    return body.kind === 'block'
      ? [insert(body.start, `{ return ${call}`), insert(body.end, '); }')]
      : [insert(body.start, `${call}(`), insert(body.end, '))')];
  }
  if (syntax !== 'go') return undefined;
  // A deferred call can read results only by name.
  const result = node.child('result');
  const types = result?.kind === 'parameters' ? result.named : result ? [result] : [];
  const own = types.flatMap((type) => (type.type === 'parameter_declaration' ? type.childrenOf('name') : []));
  const names = own.filter(({ field }) => field === 'name').map((each) => each.text);
  const naming = result && names.length === 0 ? types.map((type, at) => `gatechart${at} ${type.text}`) : [];
  const results = [...names.filter((each) => each !== '_'), ...naming.map((_, at) => `gatechart${at}`)];
  const deferred = ` gatechartDone := gatechartRecord("${name}", ${given}); defer func() { gatechartDone(${results}) }();`;
  return [
    ...(result && naming.length > 0 ? [{ start: result.start, end: result.end, text: `(${naming})` }] : []),
    insert(body.start + 1, deferred),
  ];
}

/** `file` is a string literal. A variation may loop for ever, and counts only if it returns something definite. */
const recorders: Partial<Record<Probeable['syntax'], (file: string, varied: number) => string>> = {
  js: (file, varied) => `function gatechartRecord(name = '', given = Object(), canRepeat = false, call = Object()) {
  var plain = function (_ = '', value = Object()) {
    return Object(value) !== value || Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype ? value : '?';
  };
  var show = function (value = Object()) { try { return JSON.stringify(value, plain); } catch (_) { return ''; } };
  var own = Object(gatechartRecord);
  if ((own[name] = (own[name] || 0) + (own.isVarying ? 0 : 1)) > ${most.calls}) return call();
  var before = show(given), result = Object(['throws']), host = Object(globalThis).process;
  var load = function (id = '') { return (host.getBuiltinModule || eval('require'))(id); };
  var vary = function (at = 0) {
    var values = JSON.parse(before, function (key = '', value = Object()) {
      var canEmpty = key !== '' && (Array.isArray(value) || /number|boolean/.test(typeof value));
      return canEmpty && at-- === 0 ? value.constructor() : value === null ? undefined : value;
    });
    if (at < 0) load('vm').runInNewContext('f.apply(null, values)', { f: eval(name), values: values }, { timeout: ${most.ms} });
  };
  try { return (result = [call(), 'returns'])[0]; } finally {
    var line = '["' + name + '",' + before + ',' + show([given, result]) + ']\\n';
    var counts = !own.isVarying || !/null|throws/.test(show(result));
    try { if (counts && line.length < ${most.characters}) load('fs').appendFileSync(${file}, line); } catch (_) {}
    if (canRepeat && !own.isVarying && own[name] <= ${varied} && result[1] && before.indexOf('"?"') < 0) {
      own.isVarying = true;
      for (var at = 0; at < ${most.variations}; at++) try { vary(at); } catch (_) {}
      own.isVarying = false;
    }
  }
}`,
  python: (file, varied) => `def _gatechart_record(call):
    import copy, functools, itertools, json, os, signal
    count = itertools.count()
    def show(value):
        try: return json.dumps(value, default=lambda _: '?')
        except Exception: return ''
    def write(before, given, named, result):
        line = '["%s",%s,%s]\\n' % (call.__name__, before, show([[*given, *named.items()], result]))
        if len(line) < ${most.characters}:
            out = os.open(${file}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            os.write(out, line.encode())
            os.close(out)
    def variations(value):
        for key in value if type(value) is dict else range(len(value)) if type(value) is list else ():
            own = [type(value[key])()] if type(value[key]) in (int, float, bool, list) else []
            for each in itertools.chain(own, variations(value[key])):
                other = copy.copy(value)
                other[key] = each
                yield other
    def vary(given, named):
        before = show([*given, *named.items()])
        handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, ${most.ms / 1000})
            result = [call(*given, **named), 'returns']
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, handler)
        if 'null' not in show(result): write(before, given, named, result)
    @functools.wraps(call)
    def recorded(*given, **named):
        turn = next(count)
        if turn >= ${most.calls}: return call(*given, **named)
        before, result = show([*given, *named.items()]), ['throws']
        isVaried = turn < ${varied} and before and '"?"' not in before
        others = [copy.deepcopy(each) for each in itertools.islice(variations({0: dict(enumerate(given)), 1: named}), ${most.variations})] if isVaried else []
        try:
            result = [call(*given, **named), 'returns']
            return result[0]
        finally:
            write(before, given, named, result)
            for other in others if len(result) > 1 else ():
                try: vary([*other[0].values()], other[1])
                except BaseException: pass
    return recorded`,
  // To Go's callers, an empty slice and none are nearly always the same.
  go: (file) => `var gatechartRecordCalls uint32
func gatechartRecord(name string, given ...interface{}) func(...interface{}) {
  if gatechartAtomic.AddUint32(&gatechartRecordCalls, 1) > ${most.calls} { return func(...interface{}) {} }
  show := func(value interface{}) string {
    text, _ := gatechartJson.Marshal(value)
    return gatechartStrings.Replace(string(text), "[]", "null", -1)
  }
  before := show(given)
  return func(results ...interface{}) {
    for at, each := range results { if _, is := each.(error); is { results[at] = "error" } }
    line := "[\\"" + name + "\\"," + before + "," + show([]interface{}{given, results}) + "]\\n"
    out, err := gatechartOs.OpenFile(${file}, gatechartOs.O_WRONLY|gatechartOs.O_APPEND|gatechartOs.O_CREATE, 0644)
    if err == nil { if len(line) < ${most.characters} { out.WriteString(line) }; out.Close() }
  }
}`,
};

const goImports =
  '; import (gatechartOs "os"; gatechartJson "encoding/json"; gatechartStrings "strings"; gatechartAtomic "sync/atomic")';

export interface Recorder {
  path: string;
  /** How many of each function's calls are repeated with variations. */
  varied: number;
}

/** `id` tells this file's recorder from those of others, with which it may share a package. */
export function withRecording(
  { syntax, text, importsAt }: Probeable,
  edits: Replacement[],
  { path, varied }: Recorder,
  id: number,
) {
  const recorder = insert(text.length, `\n${recorders[syntax]?.(JSON.stringify(path), varied)}\n`);
  const imports = importsAt ? [insert(importsAt, goImports)] : [];
  // Python's edits use the recorder as the file loads. The others' may end where it begins.
  const all = syntax === 'python' ? [recorder, ...edits] : [...imports, ...edits, recorder];
  return replaced(
    text,
    all.map((edit) => ({ ...edit, text: edit.text.replaceAll('gatechartRecord', `gatechartRecord${id}`) })),
  );
}
