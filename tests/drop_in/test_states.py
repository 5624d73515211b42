"""The recurrent builders' states: their identity, their parameters and their dropout masks."""

import pytest

import dynet as dy

KINDS = ["SimpleRNN", "GRU", "VanillaLSTM", "CoupledLSTM", "SparseLSTM", "FastLSTM", "CompactVanillaLSTM"]


@pytest.fixture(params=KINDS)
def builder(request, pc):
    return getattr(dy, request.param + "Builder")(2, 30, 8, pc)


def test_the_previous_state_is_the_one_that_was_continued(builder):
    builder.set_dropout(0.5)
    x, bottom = dy.ones(30), builder.initial_state()
    middle, top = bottom.add_inputs([x, x])
    sibling, replaced = middle.add_input(x), middle.set_h(top.h())
    assert top.prev() == sibling.prev() == replaced.prev() == middle and {bottom: 1}[middle.prev()] == 1
    assert len({bottom, builder.initial_state(), middle, top, sibling, replaced}) == 5 and top != "top"
    assert top.prev().output().value() == middle.output().value()


def test_states_of_other_builders_and_graphs_differ(pc):
    first, second = (dy.GRUBuilder(1, 2, 2, pc) for _ in range(2))
    states = {first.initial_state(), first.initial_state(update=False), second.initial_state()}
    dy.renew_cg()
    assert len(states | {first.initial_state()}) == 4


def test_a_stacked_state_equals_the_one_before_its_child(builder):
    bottom = dy.StackedRNNState([builder.initial_state()])
    first, second = (bottom.add_input(dy.ones(30)) for _ in range(2))
    assert first.prev() == bottom and second.prev() in {bottom} and first != second


def test_parameter_expressions_follow_the_graphs_last_initial_state(builder, pc):
    for update in [False, True]:
        with pytest.raises(ValueError, match="call initial_state"):
            builder.get_parameter_expressions()
        builder.initial_state(update=not update)
        builder.initial_state(update=update)
        dy.sum_elems(builder.get_parameter_expressions()[0][0]).backward()
        assert builder.get_parameters()[0][0].grad_as_array().all() == update
        dy.renew_cg()


@pytest.mark.parametrize("sizes", [(4, 1, 3), (1, 4, 3), (3, 4, 1, 3)])
def test_sequences_keep_their_batch_sizes_under_dropout(builder, sizes):
    builder.set_dropout(0.25)
    states = [builder.initial_state() for _ in sizes]
    for _ in range(3):
        states = [state.add_input(dy.ones(30, batch_size=size)) for state, size in zip(states, sizes, strict=True)]
        assert [state.output().dim() for state in states] == [((8,), size) for size in sizes]


def test_a_sequence_keeps_its_masks_while_others_draw_theirs(pc):
    lstm = dy.VanillaLSTMBuilder(1, 30, 8, pc)
    lstm.set_dropout(0.5)

    def output(size):
        return lstm.initial_state().add_input(dy.ones(30, batch_size=size)).output().vec_value()

    first = [output(size) for size in (4, 1, 3)]
    assert [output(size) for size in (4, 1, 3)] == first and first[2][:8] != first[2][8:16]


def test_masks_of_a_given_size_bind_only_until_the_next_initial_state(pc):
    lstm = dy.VanillaLSTMBuilder(1, 3, 2, pc)
    lstm.set_dropout(0.5)
    state = lstm.initial_state()
    lstm.set_dropout_masks(4)
    assert state.add_input(dy.ones(3)).output().dim() == ((2,), 4)
    assert lstm.initial_state().add_input(dy.ones(3)).output().dim() == ((2,), 1)


def test_both_directions_keep_the_batch_size_under_dropout(pc):
    both_ways = dy.BiRNNBuilder(2, 3, 4, pc, dy.LSTMBuilder)
    both_ways.set_dropout(0.5)
    for size in (4, 1, 3):
        assert both_ways.transduce([dy.ones(3, batch_size=size)] * 2)[0].dim() == ((4,), size)
