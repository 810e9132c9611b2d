"""A whole reply from each maker's SDK, asked for plain or as a stream."""

from openai import LengthFinishReasonError
from openai.lib.streaming.chat import ChatCompletionStreamState


def chat_reply(client, streamed, **request):
    if not streamed:
        return client.chat.completions.create(**request)
    state = ChatCompletionStreamState()
    for chunk in client.chat.completions.create(stream=True, **request):
        state.handle_chunk(chunk)
    try:
        return state.get_final_completion()
    except LengthFinishReasonError as error:
        return error.completion


def responses_reply(client, streamed, **request):
    if not streamed:
        return client.responses.create(**request)
    with client.responses.stream(**request) as stream:
        return stream.get_final_response()


def anthropic_reply(messages, streamed, /, **request):
    if not streamed:
        return messages.create(**request)
    with messages.stream(**request) as stream:
        return stream.get_final_message()
