"""Usual column names that both packages know, as `plain_name` spells them, likeliest first."""

_PEOPLE = "user owner customer visitor author reviewer member person photographer ユーザー ユーザ"

USER_COLUMNS = [
    *(
        person + end
        for end in ("id", "guid", "nsid", "", "name", "名")
        for person in _PEOPLE.split()
    ),
    *("uid", "who", "利用者", "投稿者"),
]
TIME_COLUMNS = [
    "datetaken",
    "takenat",
    "taken",
    "datetimeoriginal",
    "localtime",
    "timestamp",
    "datetime",
    "utctimestamp",
    "utctime",
    "unixtime",
    "unixreviewtime",
    "postcreatedate",
    "createdat",
    "created",
    "visitedat",
    "checkintime",
    "visitdate",
    "date",
    "time",
    "when",
    "slot",
    "timeslot",
    "month",
    "season",
    "撮影日時",
    "日時",
    "撮影日",
    "日付",
    "時刻",
]
NAME_COLUMNS = [
    "name",
    "itemname",
    "productname",
    "poiname",
    "placename",
    "venuename",
    "名前",
    "名称",
]
