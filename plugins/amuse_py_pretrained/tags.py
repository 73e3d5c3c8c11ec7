"""The 50 tags of each musicnn model, in the order of its outputs, and their categories."""


def _listed(texts: dict[str, str]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(tag.strip() for tag in text.split(",")) for key, text in texts.items()}


TAGS = _listed(
    {
        "msd": """
            rock, pop, alternative, indie, electronic, female vocalists, dance, 00s,
            alternative rock, jazz, beautiful, metal, chillout, male vocalists, classic rock,
            soul, indie rock, Mellow, electronica, 80s, folk, 90s, chill, instrumental, punk,
            oldies, blues, hard rock, ambient, acoustic, experimental, female vocalist, guitar,
            Hip-Hop, 70s, party, country, easy listening, sexy, catchy, funk, electro,
            heavy metal, Progressive rock, 60s, rnb, indie pop, sad, House, happy
        """,
        "mtt": """
            guitar, classical, slow, techno, strings, drums, electronic, rock, fast, piano,
            ambient, beat, violin, vocal, synth, female, indian, opera, male, singing, vocals,
            no vocals, harpsichord, loud, quiet, flute, woman, male vocal, no vocal, pop, soft,
            sitar, solo, man, classic, choir, voice, new age, dance, male voice, female vocal,
            beats, harp, cello, no voice, weird, country, metal, female voice, choral
        """,
    }
)
CATEGORIES = _listed(
    {
        "genre": """
            rock, pop, alternative, indie, electronic, dance, alternative rock, jazz, metal,
            chillout, classic rock, soul, indie rock, electronica, folk, punk, oldies, blues,
            hard rock, ambient, experimental, Hip-Hop, country, easy listening, funk, electro,
            heavy metal, Progressive rock, rnb, indie pop, House, classical, opera
        """,
        "mood": "beautiful, Mellow, chill, party, sexy, catchy, sad, happy",
        "instrument": """
            female vocalists, male vocalists, acoustic, guitar, strings, drums, piano,
            violin, synth, harpsichord, flute, sitar, choir, harp, cello
        """,
    }
)
"""The tags of `msd`, and from `mtt` the classical genres and the instruments that `msd` lacks."""
VOCAL = (
    *("vocal", "vocals", "voice", "singing", "female", "woman", "male", "man"),
    *("female vocal", "female voice", "male vocal", "male voice"),
)
NOT_VOCAL = ("no vocals", "no vocal", "no voice")
