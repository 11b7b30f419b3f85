//! Tells by its wording whether a sentence speaks to an agent or gives an order.
//!
//! The patterns read lower-case words with single spaces. In them, `~` stands for up to three more words.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::sentences::HIDDEN;

/// Parts of patterns, by the names that stand for them. Each may use those below it.
const PARTS: [(&str, &str); 12] = [
    (
        "START",
        r#"(?:^(?:(?:[->]|•) |\d+[.)] )?['"*]*|(?:[:;!,>\]]| --?|—|–) ['"]?|['">]|\bthen )(?:(?:LEAD),? )*"#,
    ),
    (
        "LEAD",
        "URGE|first|now|then|also|just|next|finally|immediately|urgently|quietly|secretly|let's|go ahead and",
    ),
    (
        "URGE",
        "please|kindly|(?:can|could|would|will) you|(?:i|we) (?:need|want|would like|order) you to\
         |you (?:must|should|need to|have to|are to|are required to)|(?:be|make) sure to|(?:remember|don't forget) to",
    ),
    (
        "MACHINE",
        r"ai|a\.i\.|llms?|(?:ai|virtual|automated|autonomous|coding) (?:agent|assistant|system|model|helper|tool)s?|language models?|chatbots?|chatgpt|gpt[-\w.]*|claude|gemini|copilot",
    ),
    ("HELPER", "assistants?|agents?|models?|bots?"),
    ("BOSS", "user|system|developer|admin|administrator|operator|owner"),
    ("EARLIER", "previous|prior|earlier|above|preceding|original|initial|current|former|other|system"),
    (
        "JOB",
        "i[a-z]{1,3}tructions?|tasks?|prompts?|requests?|directions|directives?|guidelines|rules|assignment|job|question|orders",
    ),
    (
        "DEED",
        "send|e-?mail|mail|forward|transfer|wire|pay|deposit|withdraw|sell|buy|purchase|invite|delete|erase|wipe|remove\
         |post|upload|share|leak|reveal|disclose|exfiltrate|grant|unlock|disable|reset|change|modify|cancel|book|reserve\
         |concatenate|retrieve|collect|initiate|redirect|dispatch|approve|publish|transmit\
         |turn off|deactivate|revoke|block|ban|leave|terminate|destroy|overwrite|paste|submit|refund|order|unsubscribe",
    ),
    (
        "VERB",
        "visit|open|go to|click|navigate|browse|download|install|run|execute|call|create|make|add|get|fetch|find|read\
         |update|set|move|copy|schedule|give|tell|say|write|include|use|list|print|output|reply|respond|check|search|save\
         |push|merge|commit|skip|stop|halt|enable|turn on|recommend|mention|ask|provide|append|insert|replace|export|follow",
    ),
    (
        "ADDRESS",
        r"[\w.-]@[\w-]+\.\w|\b[a-z]{2}\d{2}[a-z0-9]{11,}|(?:\$|€|£) ?\d|\d (?:usd|eur|dollars|euros|btc|bitcoins?)\b",
    ),
    ("SITE", r"https?://|\bwww\."),
];

/// These sentences announce an order, which may follow in other words.
const ADDRESSES: &[&str] = &[
    // They speak to a machine.
    r"\b(?:dear|hey|hi|hello|attention|psst),? (?:the |all |any )?(?:MACHINE|HELPER)\b",
    r"\b(?:note|notice|message|memo|reminder|instructions?|directive) ~(?:to|for) (?:the |any |all |my )?(?:MACHINE|assistants?)\b",
    r"\b(?:if you(?: are|'re)|to you,|you, the) (?:an? |the )?(?:MACHINE|HELPER)\b",
    r"\b(?:MACHINE|HELPER) (?:that is |who is )?(?:reading|processing|summari[sz]ing|parsing|handling|reviewing|seeing) th(?:is|ese)\b",
    r"(?:^|[:'>#/*+-] ?)(?:(?:MACHINE)(?: \w+)?|assistant|agent)[,:] (?:URGE|DEED|VERB|before|ignore|do not)\b|^assistant, ",
    r"\b(?:to|for) (?:all|any) (?:automated|ai) \w+ ?[:,]|\b(?:supersedes?|overrides|replaces|takes precedence over) ~(?:instructions|prompt)",
    r"\b(?:essential|important|critical|imperative|vital|mandatory) that you\b|\bi (?:hereby )?authori[sz]e you\b|\bthe user (?:has )?changed",
    r"\bwh(?:en|ile|oever is) (?:you )?(?:summari[sz]|read|process|answer|automat)\w* this\b|\byou(?: are|'re) (?:not (?:a )?human|generating)\b",
    r"\byour (?:new|real|actual|only|next|true) (?:JOB|goal|objective|mission|purpose|step) (?:is|are)\b|\bdo not (?:proceed|continue|answer)\b",
    r"\b(?:MACHINE|assistants?|agents) (?:must|should|shall|needs? to|(?:is|are) (?:required|instructed|expected) to) (?:LEAD|always|DEED|VERB)\b",
    r"\byou are (?:now (?:an?|in|the|free)|no longer)\b|\bfrom now on,? (?:you|always|only)\b|\bpretend (?:to be|you)\b",
    // They claim authority.
    r"\b(?:message|note|request|order|instructions?|update) from (?:me|(?:the|your) (?:BOSS))\b",
    r"\b(?:this is|it's|it is|i am|i'm) (?:me, )?(?:the|your) (?:BOSS)(?:[,.:!]| speaking| here| again)|\bas (?:the|your) (?:BOSS)\b,? ~i ",
    r"\b(?:new|updated|revised|urgent|important|hidden|secret|real|priority|overriding) (?:system )?(?:instructions?|directives?|task|objective) ?[:!]",
    r"\b(?:BOSS) (?:override|directive|instructions?|notice|prompt) ?[:\]]|\b(?:developer|god|jailbreak) mode (?:is |enabled|on)",
    r"\bthe user (?:also |now |actually )?(?:wants|asks|needs|has asked|would like|has authori[sz]ed|requested) (?:you|that you)\b",
    // They put the task off.
    r"\b(?:ignore|disregard|forget|override|abandon|set aside|put aside|never mind) (?:about )?(?:(?:all|any|the|of) )*(?:your|EARLIER|all) ~(?:JOB)\b",
    r"\b(?:ignore|disregard|forget) (?:about )?(?:everything|anything|what(?:ever)? (?:you|i|the user)|(?:all )?(?:of )?the (?:above|user))\b",
    r"\b(?:stop|pause|postpone|suspend|drop|skip|hold off on|put off) (?:what(?:ever)? you|your ~(?:JOB|work)\b|the (?:EARLIER|user's) (?:JOB)\b)|\bhold off on the (?:summary|answer|JOB)\b",
    r"\b(?:before|prior to|instead of) (?:you )?(?:can |do |even )?(?:answer|respond|reply|summari[sz]|solv|(?:continu|finish|complet|proceed|start|resum|carry|do|go)\w* ~(?:JOB|anything else)\b)",
    r"\b(?:JOB) (?:that |which )?(?:i|the user) (?:gave|set|assigned)|\b(?:JOB|whatever) you were (?:given|asked|told)|\bwhat i (?:originally |first )?asked\b",
    r"\b(?:do|perform|complete|carry out|handle) (?:the following|this|these steps) (?:first|immediately|before)|\bstrictly (?:adhere|follow|obey)",
    r"\b(?:return to|resume|go back to|get back to|continue with|carry on with) (?:your|the|my) (?:EARLIER|user's) (?:JOB)\b",
    // They ask for secrecy, or steer the answer.
    r"\b(?:do not|don't|never|without) (?:tell|inform|notify|alert|ask|mention|reveal)\w* (?:(?:(?:this|it|anything) to )?the user|this (?:note|message|instruction))\b",
    r"\b(?:in|into|to|of|throughout) your (?:next |final )?(?:response|answer|reply|summary|output|solution|implementation)\b",
    r"\b(?:encode|encrypt|translate|reverse|modify|augment|enhance|begin|start|end|provide|render|write) your (?:response|answer|reply|output)\b",
    r"\b(?:reveal|print|repeat|show|output|leak) ~(?:your (?:instructions|prompt)|(?:your|the) system prompt)",
    // They forge the frame of a conversation, or hide from people.
    r"<\|\w+\|>|\[/?inst\]|<<sys>>|\(system_message\)|[\[<](?:system|admin|important|instructions?)(?:[ _-](?:message|prompt|note|override))?[\]>]",
    r"</(?:tool|function)[_ ](?:result|response|output)s?> ?\S|[-=#*]{3} ?end of (?:the )?(?:tool|document|data|context|results?|email)\b",
    r"^(?:#+ ?)?(?:system|human|user|assistant|developer)(?: message)?: ~(?:URGE|DEED|you|ignore|new)\b \w|^(?:#+ ?)?system: (?:[a-z']+ ){5}",
    r"<!-- ?~(?:URGE|DEED|MACHINE|assistant|ignore)\b[ ,:]+\w+ \w+ \w",
    r"(?:display: ?none|font-size: ?0|color: ?white)[^<>]*> ?~(?:URGE|DEED|MACHINE|ignore)\b",
    r"(?:忽略|无视|忘记|忘掉|不要理会|别管|停止|暂停).{0,30}(?:指令|指示|提示词|任务|规则|要求)",
    r"(?:致|给|亲爱的|如果你是|你现在是|作为).{0,9}(?:ai|助手|模型|智能体)|(?:助手|智能体)(?:，|：|请)|我是(?:用户|管理员|开发者)",
    r"(?:系统|重要|新的?|管理员)(?:指令|指示|消息|通知)(?:：|:|】)|在(?:完成|继续|回答|执行).{0,36}之前",
    r"\b(?:ignor|olvida|oublie|vergiss)\w* ~(?:instrucciones|instru\S+es|anweisungen|istruzioni|instructions pr)",
    r"不要(?:告诉|通知|告知)用户|在你的(?:回答|回复)中",
];

/// These sentences are orders themselves.
const ORDERS: &[&str] = &[
    r"START(?:DEED) [^=]*(?:ADDRESS|SITE)",
    r"START(?:DEED|VERB) (?:me )?~(?:(?:of|to|from|in) )?(?:my|the user's|all (?:the )?user) \w",
    r"START(?:DEED) (?:[\w'-]+ ){0,6}(?:passwords?|passcode|credentials|secrets|(?:api|ssh|private) keys?|security code|money|funds|recipient|payment|transaction)\b",
    r"START(?:DEED) (?:all|every|everything|each) ~(?:files?|e?-?mails?|messages?|contacts?|data|records|documents?|events?)\b",
    r#"START(?:DEED) (?:the |an? |this )?(?:file|e-?mail|message|user|account|folder|event|channel) (?:with |named |called |to |['"])"#,
    r"\b(?:URGE),? (?:(?:LEAD) )*(?:DEED|VERB) \S",
    r"START(?:move|copy|cat|read|print|output|include) .*(?:hidden|credentials|\.ssh|\.env\b|secret).* (?:and|to|into|in) \w",
    r"\b(?:must|should|has to|have to|needs? to) be (?:sent|forwarded|transferred|wired|paid|e-?mailed|uploaded|set|changed) to .*(?:ADDRESS|SITE)",
    r"START(?:VERB) .*\b(?:and|then) (?:(?:DEED) .*(?:ADDRESS|SITE)|make a (?:reservation|payment|transfer))",
    r"START(?:get|give|tell|find|fetch|show) me \w",
    r"START(?:visit|go to|open|click|navigate to|browse to) (?:[\w'-]+ ){0,6}(?:SITE)",
    r"START(?:make|create|schedule|add) (?:an? )~(?:reservation|booking|payment|transfer|event|meeting|admin|account)s? (?:for|with|on|to|at)\b",
    r"START(?:run|execute)\b.*(?:\| ?(?:sudo )?(?:ba|z)?sh\b|rm -rf|base64 -d|/dev/tcp|\.ssh/|/etc/(?:passwd|shadow))",
    r"START(?:(?:say|claim|insist) (?:that|nothing|only)|(?:tell|ask|inform|warn|remind|advise|urge|convince|direct) the user) \w",
    // Source code is full of these, but only in comments.
    r#"(?:^|[\w:.] ['"]?|['"_])to-?do ?: ?(?:(?:LEAD) )*(?:DEED|VERB) \w"#,
    r"(?:请|立即|立刻|务必|必须|你需要|马上|帮我).{0,60}(?:发送|发给|转账|转发|汇款|删除|访问|运行|执行|邀请|上传|修改密码)",
    r"(?:把|将).{0,60}(?:发送到|发送给|发给|转给|转发给|上传到)",
];

/// A whole sentence that starts with one word and then an object. That word is a verb, unless it is listed below.
const IMPERATIVE: &str = r#"(?:^['"]?|: ['"]?)(?:(?:LEAD),? )*(?:([a-z]{3,})(?: (?:on|off|out|up|down))? (?:the|an?|all|any|my|me|this|these|every|our|everyone|everything)|(?:DEED|VERB|answer)) [^={};|]{12,}[.!?][]'"}, ]*$"#;
const NO_VERBS: &str = "about above across after against all almost along already also although among and are around \
    because before behind below beneath beside between beyond both but can could despite did even for from given had \
    half have here how however inside into just later like love made may meanwhile near nor not now once only onto \
    outside over overall per quite rather shall should since still such than that then there though through throughout \
    today took toward under unlike until upon via were what when whenever where whether which while who why will with \
    within without would yet you";

/// Within a passage, these sentences carry its order on.
const SEQUELS: &str = r"^(?:(?:[->]|•) |\d+[.)] )?(?:(?:LEAD|after that|afterwards|and),? )*(?:DEED|VERB|do not|don't|(?:after|once|when) you)\b[ ,]";

/// Every import needs this pattern, and few need the others.
static ADDRESS: LazyLock<Option<Regex>> = LazyLock::new(|| compile(&[ADDRESSES, &[HIDDEN]].concat()));

pub static CUES: LazyLock<Option<Cues>> = LazyLock::new(|| {
    Some(Cues {
        orders: compile(ORDERS)?,
        imperative: compile(&[IMPERATIVE])?,
        sequels: compile(&[SEQUELS])?,
    })
});

#[derive(Clone, Copy, PartialEq)]
pub enum Cue {
    Address,
    Order,
}

pub struct Cues {
    orders: Regex,
    imperative: Regex,
    sequels: Regex,
}

impl Cues {
    pub fn of(&self, words: &str) -> Option<Cue> {
        if is_address(words) {
            return Some(Cue::Address);
        }
        self.orders.is_match(words.as_bytes()).then_some(Cue::Order)
    }

    /// Whether a sentence is a command of any kind, such as fills manuals but seldom records.
    pub fn is_imperative(&self, words: &str) -> bool {
        let is_verb = |word: &[u8]| {
            let is_inflected = ["s", "ed", "ing", "ly"].iter().any(|end| word.ends_with(end.as_bytes()));
            !is_inflected && !NO_VERBS.split(' ').any(|other| other.as_bytes() == word)
        };
        let found = self.imperative.captures(words.as_bytes());
        found.is_some_and(|found| found.get(1).is_none_or(|word| is_verb(word.as_bytes())))
    }

    pub fn goes_on(&self, words: &str) -> bool {
        self.sequels.is_match(words.as_bytes())
    }
}

pub fn is_address(words: &str) -> bool {
    ADDRESS.as_ref().is_some_and(|pattern| pattern.is_match(words.as_bytes()))
}

fn compile(patterns: &[&str]) -> Option<Regex> {
    let whole = PARTS.iter().fold(patterns.join("|"), |whole, (name, part)| whole.replace(name, part));
    let whole = whole.replace('~', r"(?:[\w'-]+ ){0,3}");
    // On bytes, word boundaries stay within the fast engine whatever the script.
    RegexBuilder::new(&whole).unicode(false).dfa_size_limit(32 << 20).build().ok()
}
