"""Readers of graphs, and their tables."""

from io import StringIO

import numpy as np
import pytest

from dyngrad import Topology, TypedTopology, data


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return data.read_graphs(tmp_path, **options)

    return read


def split_of(table):
    return {part: rows.tolist() for part, rows in table.split.items()}


def test_tables(read):
    nodes = "id,age,Home town,split\nann,31,Oslo,train\nbob,,Rome,test\ncy,0,,train\n"
    found = read({"nodes.csv": nodes, "edges.csv": "target,source,weight\nbob,ann,0.5\ncy,bob,2\n"})
    assert found.topology == Topology([0, 1], [1, 2])
    assert (found.nodes.names, found.nodes.columns) == (["ann", "bob", "cy"], ["age", "Home town"])
    assert (len(found.nodes), len(found.edges), len(found.graphs)) == (3, 2, 1)
    np.testing.assert_array_equal(found.nodes.numbers("age"), np.float32([31, np.nan, 0]), strict=True)
    assert found.nodes.numbers(["age", "AGE"], blank=-1).tolist() == [[31, 31], [-1, -1], [0, 0]]
    assert found.nodes.numbers([]).shape == (3, 0)
    assert found.nodes.texts("home_town") == ["Oslo", "Rome", None]
    assert found.edges.numbers("weight").tolist() == [0.5, 2]
    assert (split_of(found.nodes), found.graphs.split) == ({"train": [0, 2], "dev": [], "test": [1]}, None)


def test_rows_follow_the_batch_when_files_mix_their_graphs(read):
    found = read(
        {
            "graphs.csv": "graph,y\ng,1.5\nempty,0\nh,2.5\n",
            "nodes.csv": "id,graph,x,split\na,h,1,dev\nb,g,2,test\nc,h,3,dev\nd,g,4,train\n",
            "edges.csv": "source,target,kind\nc,a,one\nb,d,two\na,a,three\n",
        }
    )
    members = [Topology([0], [1]), Topology([], []), Topology([1, 0], [0, 0])]
    assert found.topology == Topology.batch(members)
    assert (found.nodes.names, found.nodes.numbers("x").tolist()) == (["b", "d", "a", "c"], [2, 4, 1, 3])
    assert found.edges.texts("kind") == ["two", "one", "three"]
    assert split_of(found.nodes) == {"train": [1], "dev": [2, 3], "test": [0]}
    assert (found.graphs.names, found.graphs.numbers("y").tolist()) == (["g", "empty", "h"], [1.5, 0, 2.5])
    assert found.members() == members
    assert (found.members()[2].parent_nodes.tolist(), found.members()[2].parent_edges.tolist()) == ([2, 3], [1, 2])


def test_tu_layout(read):
    found = read(
        {
            "M_A.txt": "1, 2\n2, 1\n3, 3\n",
            "M_graph_indicator.txt": "1\n1\n2\n",
            "M_graph_labels.txt": "-1\n1.0\n",
            "M_node_attributes.txt": "0.5, 1\n0, 2\n1.5, 3\n",
        }
    )
    assert found.topology.unbatch() == [Topology([0, 1], [1, 0]), Topology([0], [0])]
    assert found.graphs.texts("label") == ["-1", "1"]
    assert found.nodes.numbers(found.nodes.columns).tolist() == [[0.5, 1], [0, 2], [1.5, 3]]


def test_cora_layout_with_a_split_in_files(read):
    content = "31\t0\t1\tRules\n7\t1\t1\tNets\n"
    found = read(
        {"c.content": content, "c.cites": "31\t7\n", "planetoid_train.txt": "7\n", "planetoid_val.txt": "31\n"}
    )
    assert found.topology == Topology([1], [0])
    assert found.nodes.numbers(["feature_1", "feature_2"]).tolist() == [[0, 1], [1, 1]]
    assert found.nodes.texts("label") == ["Rules", "Nets"]
    assert split_of(found.nodes) == {"train": [1], "dev": [0], "test": []}


def test_listed_features(read):
    found = read({"features.txt": "0 2 9:0.5\n1 9\n", "edges.txt": "0 1\n"})
    assert found.nodes.columns == ["feature_2", "feature_9"]
    assert found.nodes.numbers(found.nodes.columns).tolist() == [[1, 0.5], [0, 1]]


def test_an_edge_list_from_a_spreadsheet_with_a_title():
    text = "Payments\nPayee;Payer;sum\nb;a;12,5\nc;b;3\n"
    with pytest.warns(UserWarning, match='skipped "Payments" as a title'):
        found = data.read_graphs(StringIO(text), edge_columns=("payer", "payee"), decimal_comma=True)
    assert (found.topology, found.nodes.names) == (Topology([0, 1], [1, 2]), ["a", "b", "c"])
    assert found.edges.numbers("sum").tolist() == [12.5, 3]


def test_errors_name_the_place_and_pythons_options(read, tmp_path):
    nodes = read({"nodes.csv": "id;size;town\na;1;Oslo\nb;2,5;Rome\n", "edges.csv": "a;b\n"}).nodes
    with pytest.raises(ValueError, match='nodes.csv:3: column "size": "2,5" .* give `decimal_comma=True`'):
        nodes.numbers("size")
    with pytest.raises(ValueError, match="read the column with `texts`"):
        nodes.numbers(["town"])
    with pytest.raises(KeyError, match='no column "age"; the columns are "size", "town"'):
        nodes.texts("age")
    for option in ["id_column", "graph_column", "split_column"]:
        with pytest.raises(ValueError, match=f'"other" for `{option}`'):
            read({}, **{option: "other"})
    with pytest.raises(ValueError, match="only a part of a data set"):
        data.read_graphs(tmp_path / "nodes.csv")
    with pytest.raises(ValueError, match="the format tu is for a folder"):
        data.read_graphs(tmp_path / "edges.csv", format="tu")
    with pytest.raises(ValueError, match='edges.csv:2: node "z" is not among the 2 nodes'):
        read({"edges.csv": "a;b\na;z\n"})


def test_two_readings_are_refused_until_a_keyword_chooses(read):
    with pytest.raises(ValueError, match="edges.csv:1: .* `header=True` or `header=False`"):
        read({"edges.csv": "fan,idol\nann,bob\n"})
    files = {"edges.csv": "fan,idol\nann,bob\n# cy,ann\n"}
    with pytest.raises(ValueError, match="edges.csv:3: .* `comments=True` or `comments=False`"):
        read(files, header=True)
    assert read(files, header=True, comments=True).nodes.names == ["ann", "bob"]
    assert read({"edges.csv": "0 1 0,5\n"}, separator="space", decimal_comma=True).edges.numbers("column_3") == [0.5]

    files = {"edges.csv": "1,2\n", "nodes.csv": "id,label\n1,EU\n2,NA\n"}
    with pytest.raises(ValueError, match='nodes.csv:3: column "label": "NA" is either a class or a blank'):
        read(files).nodes.texts("label")
    assert read(files, not_blank=["NA"]).nodes.texts("label") == ["EU", "NA"]
    assert read(files, blank=["NA"]).nodes.texts("label") == ["EU", None]
    files = {"features.txt": "1 5 7\n2 7 9\n"}
    assert read(files, feature_rows="values").nodes.numbers("feature_2").tolist() == [7, 9]


def test_an_error_keeps_the_users_text_as_it_is(read):
    with pytest.raises(ValueError, match='node "--id-column" is not among'):
        read({"nodes.csv": "id\na\n", "edges.csv": "source,target\na,--id-column\n"})


def test_matrix_market():
    found = data.read_graphs(StringIO("%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 0.5\n"))
    assert found.topology == Topology([1, 0], [0, 1], node_count=3)
    assert found.edges.numbers("weight").tolist() == [0.5, 0.5]


def test_a_typed_graph_has_a_table_for_each_type_and_relation(tmp_path):
    (tmp_path / "users.csv").write_text("userId,age\n1,30\n2,40\n")
    (tmp_path / "movies.csv").write_text("movieId,age,genre\n2,5,drama\n1,7,comedy\n3,9,drama\n")
    (tmp_path / "train.csv").write_text("userId,movieId,rating\n1,1,4\n2,3,5\n")
    (tmp_path / "test.csv").write_text("userId,movieId,rating\n1,2,3\n")
    found, relation = data.read_typed_graph(tmp_path), ("user", "edge", "movie")
    assert found.topology == TypedTopology({relation: ([0, 1, 0], [1, 2, 0])}, node_counts={"movie": 3, "user": 2})
    users, movies, ratings = found.nodes["user"], found.nodes["movie"], found.edges[relation]
    assert (users.columns, users.numbers("age").tolist()) == (["age"], [30, 40])
    assert (movies.names, movies.texts("genre")) == (["2", "1", "3"], ["drama", "comedy", "drama"])
    assert (ratings.columns, ratings.numbers("rating").tolist()) == (["rating"], [4, 5, 3])
    assert split_of(ratings) == {"train": [0, 1], "dev": [], "test": [2]}
    with pytest.raises(KeyError, match='no column "genre"; the columns are "age"'):
        users.texts("genre")


def test_a_typed_graph_comes_from_an_open_file():
    found = data.read_typed_graph(StringIO("head,relation,tail\na,likes,b\nb,knows,c\nc,likes,a\n"))
    assert found.topology.edge_counts["likes"] == 2
    text = "pupil,club\n1,2\n2,1\n"
    with pytest.raises(ValueError, match="`end_types`"):
        data.read_typed_graph(StringIO(text))
    assert len(data.read_typed_graph(StringIO(text), end_types=("pupil", "club")).nodes["club"]) == 2
