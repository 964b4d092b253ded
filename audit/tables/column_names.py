"""Names that suggest what a column is for."""

import re

ID_NAME = re.compile(r"(?i:(^|[\s_.])(id|uuid|key|rownum)$|^id[\s_.]|^(index|order|pid)$)|[a-z](ID|Id)$")
# Hours per week, or sales last year, are amounts.
_OF_A_PERIOD = r"(.*[\s_.])?(per|a|each|last|past|prior|prev|previous|this|next)[\s_.](year|yr|period|week|quarter)$"
TIME_NAME = re.compile(rf"(?i)^(?!{_OF_A_PERIOD})((.*[\s_.])?(date|timestamp|year|yr|period|week|quarter)|time|t)$")
_GROUPS = (
    "firm|company|school|class|classroom|teacher|branch|store|shop|site|plant|region|district|county|state|country|city"
    "|village|household|family|customer|client|account|patient|subject|participant|person|individual|worker|user"
    "|hospital|clinic|centre|center|cluster|group|unit|team|litter|herd"
)
GROUP_NAME = re.compile(rf"(?i)(^|[\s_.])({_GROUPS})[\s_.]?(id|no|code|number)?$")
PLACE_NAME = re.compile(r"(?i)region|continent|country|market|territory|geo")
BIRTH_NAME = re.compile(r"(?i)birth|born|(^|[\s_.])dob($|[\s_.])")
