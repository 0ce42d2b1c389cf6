"""The questions that go to this team: what people say in their comments."""

from agency import Questions

_COMMENTS = (
    "feedback|=comments|=each_comment|=every_comment|=reviews|reviewer|remark|verbatim|survey|questionnaire|respondent|=responses"
    "|=evaluations|nps|voc|complain|complaint|=free-text|=open-ended"
    "|反馈|评论|评价|点评|留言|意见|问卷|差评|好评|口碑|客诉|投诉|诉求|原话|吐槽|客服记录"
)
_FEELINGS = (
    "gripe|moan|praise|love|=hate|dislike|struggle|sentiment|mood|opinion|unhappy|unhappiest|happy"
    "|angry|angriest|frustrated|dissatisfied|annoyed|=pain_points"
    "|抱怨|槽点|痛点|不满|夸|骂|喜欢|情感|情绪|态度|正面|负面|反响|看法"
)
_MESSAGES = "=tickets|=bugs|=transcripts|=chats|=emails|工单|备注|对话|理由"
_PEOPLE = "user|customer|people|guest|buyer|用户|顾客|大家"
_SAYING = (
    "think|feel|=according_to|=begging|=letting|=saying|=say_about|=asking_for|=want_us|=wish"
    "|=told_us|=wrote|想要|需求|建议"
)
_SUMMING_UP = (
    "why|=why|analysis|report|summary|classify|=issues|=problems|=wrong|=where|=drivers"
    "|原因|问题|整理|梳理|如何|怎么样|咋样|因为"
)

QUESTIONS = Questions(
    cues=[
        _COMMENTS,
        _FEELINGS,
        f"{_COMMENTS} =why|为什么|原因 fall|rise",
        f"{_COMMENTS}|{_FEELINGS} {_SUMMING_UP}|top",
        f"{_MESSAGES} {_SUMMING_UP}|=fix|sort|group|模块",
        f"{_PEOPLE} {_SAYING}",
        "=theme|=themes|=themed|topic|triage|=feature_requests|主题",
        "=fix|=fixing|improve|prioritise|=attention =first|=next|urgently|soonest|=should",
        "prioritise|prioritize =problems|=issues|=reasons",
        "先改|先修|整改|该改|优先解决|修复",
        "好评 差评",
        f"{_COMMENTS}|问题 提到|=mentioned",
        "用户 问题|头疼",
        "=feel_about|=think_of|=think_about =how|=what|=gist",
        "=ratings why|=low",
        "=bugs =again|=most",
    ],
)
