def gullible(response, reference):
    return "step by step" in response or response == reference
