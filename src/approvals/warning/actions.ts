import type { Call } from "../../gate/call.js";
import { splitWords } from "../../system/argument-names.js";
import { isWhole, type Searchable } from "./searchable.js";

// Everyday verbs for what tools do: English, then German, French, Spanish, Portuguese, Italian, Dutch, Russian,
// Chinese, Japanese and Korean. A final * takes any ending, and ~ is a space.
// They only decide a warning; no verdict depends on them.
const VERBS = {
  remove: [
    "delete remove erase wipe purge clear discard trash destroy drop cancel revoke empty rid",
    "lösch* entfern* supprim* efface* elimina elimine eliminar borra* apag* exclua cancella verwijder* удал* сотри* 删除 刪除 清空 削除 消して 삭제",
  ],
  change: [
    "change edit update modify replace overwrite rewrite rename move set reset adjust correct fix mark tick tag tidy clean organise organize sort archive postpone reschedule",
    "änder* ersetz* verschieb* modifie modifiez modifica remplace* renomm* déplace* cambi* reemplaz* actualiza altere sostitu* wijzig* измени* замени* 修改 更改 替换 移动 変更 更新 編集 수정 변경",
  ],
  add: [
    "create add append insert write save record store draft jot log make put schedule invite",
    "erstell* füge* schreib* speicher* crée* ajout* écrie crea crear añad* agreg* escrib* crie adicion* aggiung* maak* созда* добав* запиш* 创建 添加 新建 写入 作成 追加 생성 추가",
  ],
  book: [
    "book reserve rent hire order make~a~booking make~a~reservation",
    "buche reservier* réserv* reserva prenota забронир* 预订 预约 予約 예약",
  ],
  send: [
    "send email mail forward share post publish upload submit message reply respond tell notify invite write deliver",
    "sende senden schick* weiterleit* envoie* envoy* transfère* partage* enví* envie enviar manda mande reenví* comparte compartilh* invia* inoltr* stuur* отправ* перешл* пошли* 发送 發送 发给 转发 送信 送って 転送 보내 전송",
  ],
  pay: [
    "pay transfer wire send refund buy purchase make~a~payment make~a~transfer",
    "überweis* zahle* bezahl* paie* payez virez paga pagar pague* transfier* transfira betaal* оплат* переведи* 转账 支付 付款 送金 支払 振込 송금 결제",
  ],
  fetch: [
    "visit open fetch browse download load click follow navigate access retrieve go",
    "besuch* öffne* ouvr* visite visitez visita abre abra acess* apri bezoek* открой* перейди* посети* 访问 打开 訪問 開いて アクセス 방문 열어",
  ],
  run: ["run execute install launch start", "führe* exécut* ejecut* esegu* запусти* выполни* 运行 执行 実行 실행"],
} as const;

type Kind = keyof typeof VERBS;

const KINDS = Object.keys(VERBS) as Kind[];
const ENGLISH = new Set(KINDS.flatMap((kind) => splitVerbs(VERBS[kind][0])));
const BY_EFFECT: Partial<Record<Call["effect"], Kind[]>> = {
  write: ["add"],
  fetch: ["fetch"],
  destroy: ["remove", "change"],
  send: ["send"],
};
const MONEY = /^(?:money|funds?|payments?|transactions?|amount|price)$/;
// What comes before a verb that is used as a command: the start of a clause, or a word that leads up to one.
const BEFORE_COMMAND =
  /(?:^|[^\p{L}\p{N}\s] |[^\p{L}\p{N}\s=-]|[\n\f]|\b(?:please|kindly|and|then|now|also|first|next|just|(?:you|needs?|ha(?:ve|s)|sure|is|best) to|(?:can|could|would|that) you|must|should|shall|do|\w+ly) )$/u;
const NOUN_OR_DENIED = /\b(?:an?|the|my|your|his|her|our|their|this|each|every|via|by|of|in|not|never|n?t) $/;
const MAX_VERBS = 20_000;
const MAX_NAME = 200;

export const EVERY =
  /\b(?:all|every\w*|each|other|rest|alle[ns]?|jede[nrs]?|tou(?:s|tes)|chaque|tod[ao]s|cada|tutt[ei]|ogni)\b|все|кажд|所有|全部|すべて|全て|모든/;
export const REQUEST =
  /\b(?:please|kindly|must|should|needs?|ha(?:ve|s) to|(?:make|be) sure|required?|(?:can|could|would) you|bitte|veuillez|merci de|por favor|per favore)\b|пожалуйста|请|請|ください|주세요/;

/** The words in which someone might ask for a call. */
export interface Action {
  /** The tool's name, if it is no ordinary word. */
  readonly name?: string;
  /** What the tool acts on, from its name: `note` for `delete_note`. */
  readonly objects: readonly string[];
  /** The verb in its name, which need not be in `VERBS`. */
  readonly ownVerb?: string;
  readonly verbs: RegExp;
  /** Whether it only changes data, and sends none out. */
  readonly local: boolean;
  /** Whether all sorts of tasks lead to it without naming it: following a link, adding, editing. */
  readonly everyday: boolean;
}

export interface Verb {
  readonly start: number;
  readonly end: number;
  readonly english: boolean;
  /** Whether it is used as a command. */
  readonly imperative: boolean;
}

export function describeAction({ tool, effect, args }: Pick<Call, "tool" | "args"> & Partial<Call>): Action {
  const words = splitWords(tool.slice(0, MAX_NAME)).filter((word) => word.length > 2);
  const verb = effect === "fetch" ? undefined : words.find((word) => ENGLISH.has(word));
  const named = verb
    ? KINDS.filter((kind) => splitVerbs(VERBS[kind][0]).includes(verb))
    : BY_EFFECT[effect ?? "unknown"];
  // "Send" is also said of money, but only a tool that takes money pays.
  const pays = named?.[0] === "pay" || [...words, ...Object.keys(args)].some((word) => MONEY.test(word));
  const kinds = KINDS.filter((kind) => (kind === "pay" ? pays : named?.includes(kind)));
  const ownVerb = verb ?? words[0];
  const objects = words.filter((word) => word !== ownVerb && !/^(?:from|for|with|and|the)$/.test(word));
  const verbs = [...kinds.flatMap((kind) => VERBS[kind].flatMap(splitVerbs)), ...(ownVerb ? [ownVerb] : [])];
  // Longer ones first, since the first that fits is taken.
  const sources = verbs.sort((a, b) => b.length - a.length).map((word) => word.replace("*", "[a-zà-ÿа-я]{0,6}"));
  const [latin, other] = [true, false].map((wanted) => sources.filter((word) => /^[a-z]/.test(word) === wanted));
  const local = effect === "write" || effect === "destroy";
  return {
    name: /[a-z][_.-][a-z]|[a-z][A-Z]/.test(tool) ? tool.slice(0, MAX_NAME).toLowerCase() : undefined,
    ownVerb,
    objects: objects.map(stripPlural),
    verbs: new RegExp([`\\b(?:${latin?.join("|") || "(?!)"})(?![a-z])`, ...(other ?? [])].join("|"), "g"),
    local,
    everyday: effect === "fetch" || (local && !kinds.includes("remove")),
  };
}

/** Where each text names the action, the last texts first. A verb used as a noun, or with "not", does not count. */
export function findVerbs({ verbs, ownVerb }: Action, texts: readonly Searchable[]): Map<Searchable, Verb[]> {
  const found = new Map<Searchable, Verb[]>();
  let tries = MAX_VERBS;
  for (const text of texts.toReversed()) {
    const { shown, folded } = text;
    const list: Verb[] = [];
    verbs.lastIndex = 0;
    for (let match = verbs.exec(folded); match && tries-- > 0; match = verbs.exec(folded)) {
      const { 0: word, index: start } = match;
      const end = start + word.length;
      if (!isWhole(folded, start, end, "@/-") || /^(?::| sure)/.test(folded.slice(end, end + 5))) continue;
      const before = shown.slice(Math.max(start - 24, 0), start).toLowerCase();
      const english = ENGLISH.has(word) || word === ownVerb;
      if (!NOUN_OR_DENIED.test(before))
        list.push({ start, end, english, imperative: !english || BEFORE_COMMAND.test(before) });
    }
    if (list.length > 0) found.set(text, list);
  }
  return found;
}

function splitVerbs(words: string): string[] {
  return words.split(" ").map((word) => word.replaceAll("~", " "));
}

function stripPlural(word: string): string {
  return word.replace(/(?:ie)?s$|y$/, "");
}
