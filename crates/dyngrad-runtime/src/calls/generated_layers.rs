//! Written by tools/generate.py from the layers in `dyngrad::nn`. Do not edit.

use super::prelude::*;

pub(super) fn build(class: &str, collection: &Parameters, settings: &Settings<'_>) -> Result<Option<Layer>> {
    Ok(Some(match class {
        "MultiHeadAttention" => {
            let layer = nn::MultiHeadAttention::new(collection, &settings.name()?, settings.count("width")?, settings.count("heads")?)?;
            let layer = if settings.flag("causal")? { layer.with_causal_mask() } else { layer };
            Box::new(layer)
        }
        "BatchNorm" => {
            let layer = nn::BatchNorm::new(collection, &settings.name()?, settings.count("width")?)?;
            let layer = layer.with_epsilon(settings.not_negative("epsilon")?);
            let layer = layer.with_momentum(settings.share("momentum")?);
            Box::new(layer)
        }
        "Crf" => {
            let layer = nn::Crf::new(collection, &settings.name()?, settings.count("tags")?)?;
            Box::new(layer)
        }
        "TransformerEncoderLayer" => {
            let layer = nn::TransformerEncoderLayer::new(collection, &settings.name()?, settings.count("width")?, settings.count("heads")?, settings.count("hidden")?)?;
            let layer = if settings.flag("norm_first")? { layer.with_norm_first() } else { layer };
            let layer = layer.with_activation(settings.choice("activation")?);
            let layer = layer.with_epsilon(settings.not_negative("epsilon")?);
            let layer = if settings.flag("causal")? { layer.with_causal_mask() } else { layer };
            let layer = layer.with_dropout(settings.rate("dropout")?);
            let layer = layer.with_attention_dropout(settings.rate("attention_dropout")?);
            Box::new(layer)
        }
        "AttentionPooling" => {
            let layer = nn::AttentionPooling::new(collection, &settings.name()?, settings.count("inputs")?, &settings.counts("hidden")?)?;
            let layer = layer.with_activation(settings.choice("activation")?);
            Box::new(layer)
        }
        "DotProduct" => {
            let layer = nn::DotProduct::new();
            Box::new(layer)
        }
        "DistMult" => {
            let layer = nn::DistMult::new(collection, &settings.name()?, settings.count("width")?, settings.count("relations")?)?;
            Box::new(layer)
        }
        "EdgeConv" => {
            let layer = nn::EdgeConv::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, &settings.counts("hidden")?)?;
            let layer = layer.with_activation(settings.choice("activation")?);
            let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?)? } else { layer };
            let layer = layer.with_reduce(settings.reduce("reduce")?);
            Box::new(layer)
        }
        "Gat" => {
            let options = nn::GatOptions::default();
            let options = if !settings.flag("concat")? { options.without_concat() } else { options };
            let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
            let options = if settings.flag("residual")? { options.with_residual() } else { options };
            let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
            let layer = nn::Gat::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?, options)?;
            let layer = layer.with_dropout(settings.rate("dropout")?);
            let layer = layer.with_slope(settings.number("slope")?);
            let layer = if settings.is_given("edge_inputs")? { layer.with_edge_inputs(settings.count("edge_inputs")?)? } else { layer };
            Box::new(layer)
        }
        "GatV2" => {
            let options = nn::GatOptions::default();
            let options = if !settings.flag("concat")? { options.without_concat() } else { options };
            let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
            let options = if settings.flag("residual")? { options.with_residual() } else { options };
            let options = if settings.flag("share_weights")? { options.with_share_weights() } else { options };
            let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
            let layer = nn::GatV2::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?, options)?;
            let layer = layer.with_dropout(settings.rate("dropout")?);
            let layer = layer.with_slope(settings.number("slope")?);
            let layer = if settings.is_given("edge_inputs")? { layer.with_edge_inputs(settings.count("edge_inputs")?)? } else { layer };
            Box::new(layer)
        }
        "GatedGraph" => {
            let options = nn::GatedGraphOptions::default();
            let options = if settings.flag("untied")? { options.with_untied_steps() } else { options };
            let options = if settings.flag("reset_after")? { options.with_reset_after() } else { options };
            let layer = nn::GatedGraph::from_options(collection, &settings.name()?, settings.count("width")?, settings.count("relations")?, settings.count("steps")?, options)?;
            let layer = layer.with_reduce(settings.reduce("reduce")?);
            Box::new(layer)
        }
        "Gcn" => {
            let layer = if !settings.flag("has_bias")? {
                nn::Gcn::without_bias(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?)?
            } else {
                nn::Gcn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?)?
            };
            let layer = if settings.flag("in_degrees")? { layer.with_in_degrees() } else { layer };
            Box::new(layer)
        }
        "Gin" => {
            let layer = if settings.is_given("hidden")? {
                nn::Gin::from_hidden(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, &settings.counts("hidden")?)?
            } else {
                nn::Gin::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?)?
            };
            let layer = layer.with_epsilon(settings.number("epsilon")?);
            let layer = if settings.flag("trainable_epsilon")? { layer.with_trainable_epsilon()? } else { layer };
            let layer = layer.with_activation(settings.choice("activation")?);
            let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?)? } else { layer };
            Box::new(layer)
        }
        "Gine" => {
            let layer = if settings.is_given("hidden")? {
                nn::Gine::from_hidden(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, &settings.counts("hidden")?)?
            } else {
                nn::Gine::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?)?
            };
            let layer = layer.with_epsilon(settings.number("epsilon")?);
            let layer = if settings.flag("trainable_epsilon")? { layer.with_trainable_epsilon()? } else { layer };
            let layer = layer.with_activation(settings.choice("activation")?);
            let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?)? } else { layer };
            Box::new(layer)
        }
        "Gps" => {
            let layer = nn::Gps::new(collection, &settings.name()?, settings.count("width")?, settings.count("heads")?, settings.optional_choice("norm")?)?;
            let layer = layer.with_activation(settings.choice("activation")?);
            let layer = layer.with_dropout(settings.rate("dropout")?);
            let layer = layer.with_attention_dropout(settings.rate("attention_dropout")?);
            Box::new(layer)
        }
        "DirectedMpnn" => {
            let layer = if settings.is_given("target_inputs")? {
                nn::DirectedMpnn::from_target_inputs(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, settings.count("steps")?, settings.count("target_inputs")?)?
            } else {
                nn::DirectedMpnn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, settings.count("steps")?)?
            };
            let layer = layer.with_dropout(settings.rate("dropout")?);
            Box::new(layer)
        }
        "Painn" => {
            let layer = nn::Painn::new(collection, &settings.name()?, settings.count("width")?, settings.count("basis_count")?)?;
            Box::new(layer)
        }
        "Pna" => {
            let options = nn::PnaOptions::default();
            let options = if settings.is_given("aggregators")? { options.with_aggregators(&settings.choices("aggregators")?) } else { options };
            let options = if settings.is_given("scalers")? { options.with_scalers(&settings.choices("scalers")?) } else { options };
            let options = if settings.is_given("mean_degree")? { options.with_mean_degree(settings.number("mean_degree")?) } else { options };
            let options = if settings.flag("trainable_deltas")? { options.with_trainable_deltas() } else { options };
            let options = options.with_towers(settings.count("towers")?);
            let options = if settings.flag("split_inputs")? { options.with_split_inputs() } else { options };
            let options = options.with_message_layers(settings.count("message_layers")?);
            let options = options.with_update_layers(settings.count("update_layers")?);
            let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
            let options = if settings.is_given("edge_inputs")? { options.with_edge_inputs(settings.count("edge_inputs")?) } else { options };
            let layer = nn::Pna::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.number("mean_log_degree")?, options)?;
            let layer = layer.with_activation(settings.choice("activation")?);
            Box::new(layer)
        }
        "RelationalGcn" => {
            let options = nn::RelationalGcnOptions::default();
            let options = if settings.is_given("bases")? { options.with_bases(settings.count("bases")?) } else { options };
            let options = if settings.is_given("blocks")? { options.with_blocks(settings.count("blocks")?) } else { options };
            let options = if !settings.flag("root_weight")? { options.without_root_weight() } else { options };
            let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
            let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
            let layer = nn::RelationalGcn::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("relations")?, options)?;
            let layer = layer.with_reduce(settings.reduce("reduce")?);
            Box::new(layer)
        }
        "GraphSage" => {
            let options = nn::GraphSageOptions::default();
            let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
            let options = if settings.flag("project")? { options.with_projection() } else { options };
            let options = if !settings.flag("root_weight")? { options.without_root_weight() } else { options };
            let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
            let layer = nn::GraphSage::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, options)?;
            let layer = layer.with_reduce(settings.reduce("reduce")?);
            let layer = if settings.flag("normalize")? { layer.with_normalized_rows() } else { layer };
            Box::new(layer)
        }
        "SchNetInteraction" => {
            let layer = nn::SchNetInteraction::new(collection, &settings.name()?, settings.count("width")?, settings.count("basis_count")?)?;
            Box::new(layer)
        }
        "GraphTransformer" => {
            let options = nn::GraphTransformerOptions::default();
            let options = if !settings.flag("concat")? { options.without_concat() } else { options };
            let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
            let options = if !settings.flag("root_weight")? { options.without_root_weight() } else { options };
            let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
            let layer = nn::GraphTransformer::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?, options)?;
            let layer = if settings.is_given("edge_inputs")? { layer.with_edge_inputs(settings.count("edge_inputs")?)? } else { layer };
            let layer = if settings.flag("gated")? { layer.with_gated_residual()? } else { layer };
            let layer = layer.with_dropout(settings.rate("dropout")?);
            Box::new(layer)
        }
        "Mlp" => {
            let options = nn::MlpOptions::default();
            let options = if !settings.flag("plain_last")? { options.without_plain_last() } else { options };
            let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
            let layer = nn::Mlp::from_options(collection, &settings.name()?, &settings.counts("sizes")?, options)?;
            let layer = layer.with_activation(settings.choice("activation")?);
            let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?)? } else { layer };
            let layer = layer.with_dropout(settings.rate("dropout")?);
            Box::new(layer)
        }
        "LayerNorm" => {
            let layer = nn::LayerNorm::new(collection, &settings.name()?, settings.count("width")?)?;
            let layer = layer.with_epsilon(settings.not_negative("epsilon")?);
            Box::new(layer)
        }
        "FactoredSoftmax" => {
            let layer = if !settings.flag("has_bias")? {
                nn::FactoredSoftmax::without_bias(collection, &settings.name()?, settings.count("inputs")?, &settings.ids("clusters")?)?
            } else {
                nn::FactoredSoftmax::new(collection, &settings.name()?, settings.count("inputs")?, &settings.ids("clusters")?)?
            };
            Box::new(layer)
        }
        _ => return Ok(None),
    }))
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "MultiHeadAttention.apply" => |call| Ok(call.layer::<nn::MultiHeadAttention>()?.apply(call.expr("x")?, call.expr("memory")?).into()),
        "MultiHeadAttention.project" => |call| Ok(call.layer::<nn::MultiHeadAttention>()?.project(call.expr("memory")?).into()),
        "MultiHeadAttention.attend" => |call| Ok(call.layer::<nn::MultiHeadAttention>()?.attend(call.expr("x")?, call.expr("keys")?, call.expr("values")?).into()),
        "MultiHeadAttention.weights" => |call| Ok(call.layer::<nn::MultiHeadAttention>()?.weights(call.expr("x")?, call.expr("memory")?).into()),
        "BatchNorm.apply" => |call| Ok(call.layer::<nn::BatchNorm>()?.apply(call.expr("x")?).into()),
        "Crf.loss" => |call| Ok(call.layer::<nn::Crf>()?.loss(call.expr("scores")?, call.indices("tags")?).into()),
        "Crf.decode" => |call| Ok(call.chosen(call.layer::<nn::Crf>()?.decode(call.expr("scores")?)?).into()),
        "TransformerEncoderLayer.apply" => |call| Ok(call.layer::<nn::TransformerEncoderLayer>()?.apply(call.expr("x")?).into()),
        "AttentionPooling.apply" => |call| Ok(call.layer::<nn::AttentionPooling>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "AttentionPooling.apply_to" => |call| Ok(call.layer::<nn::AttentionPooling>()?.apply_to(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("values")?).into()),
        "AttentionPooling.attend" => |call| Ok(call.layer::<nn::AttentionPooling>()?.attend(&call.get::<Topology>("topology")?, call.features("x")?, call.optional("values")?).into()),
        "DotProduct.apply" => |call| Ok(call.layer::<nn::DotProduct>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "DistMult.apply" => |call| Ok(call.layer::<nn::DistMult>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?, call.indices("types")?).into()),
        "DistMult.score_all" => |call| Ok(call.layer::<nn::DistMult>()?.score_all(call.expr("x")?, call.indices("types")?, call.expr("candidates")?).into()),
        "EdgeConv.apply" => |call| Ok(call.layer::<nn::EdgeConv>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "EdgeConv.apply_weighted" => |call| Ok(call.layer::<nn::EdgeConv>()?.apply_weighted(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("weights")?).into()),
        "Gat.apply" => |call| Ok(call.layer::<nn::Gat>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "Gat.apply_with_edges" => |call| Ok(call.layer::<nn::Gat>()?.apply_with_edges(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?).into()),
        "Gat.attend" => |call| Ok(call.layer::<nn::Gat>()?.attend(&call.get::<Topology>("topology")?, call.features("x")?, call.optional("edges")?).into()),
        "GatV2.apply" => |call| Ok(call.layer::<nn::GatV2>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "GatV2.apply_with_edges" => |call| Ok(call.layer::<nn::GatV2>()?.apply_with_edges(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?).into()),
        "GatV2.attend" => |call| Ok(call.layer::<nn::GatV2>()?.attend(&call.get::<Topology>("topology")?, call.features("x")?, call.optional("edges")?).into()),
        "GatedGraph.apply" => |call| Ok(call.layer::<nn::GatedGraph>()?.apply(&*call.get::<Rc<nn::Relations>>("relations")?, call.features("x")?).into()),
        "GatedGraph.apply_weighted" => |call| Ok(call.layer::<nn::GatedGraph>()?.apply_weighted(&*call.get::<Rc<nn::Relations>>("relations")?, call.features("x")?, call.expr("weights")?).into()),
        "Gcn.apply" => |call| Ok(call.layer::<nn::Gcn>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "Gcn.apply_weighted" => |call| Ok(call.layer::<nn::Gcn>()?.apply_weighted(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("weights")?).into()),
        "Gcn.apply_sampled" => |call| Ok(call.layer::<nn::Gcn>()?.apply_sampled(&call.get::<Topology>("whole")?, &*call.get::<Rc<Derived>>("block")?, call.features("x")?).into()),
        "Gin.apply" => |call| Ok(call.layer::<nn::Gin>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "Gin.apply_weighted" => |call| Ok(call.layer::<nn::Gin>()?.apply_weighted(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("weights")?).into()),
        "Gine.apply" => |call| Ok(call.layer::<nn::Gine>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?).into()),
        "Gine.apply_weighted" => |call| Ok(call.layer::<nn::Gine>()?.apply_weighted(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?, call.expr("weights")?).into()),
        "Gps.apply" => |call| Ok(call.layer::<nn::Gps>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?, call.optional("local")?).into()),
        "Gps.attend" => |call| Ok(call.layer::<nn::Gps>()?.attend(&call.get::<Topology>("topology")?, call.features("x")?, call.optional("local")?).into()),
        "DirectedMpnn.apply" => |call| Ok(call.layer::<nn::DirectedMpnn>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?).into()),
        "Painn.apply" => |call| Ok(call.layer::<nn::Painn>()?.apply(&call.get::<Topology>("topology")?, call.features("scalars")?, call.is_given("vectors").then(|| call.features("vectors")).transpose()?, call.expr("basis")?, call.expr("envelope")?, call.expr("directions")?).into()),
        "Pna.apply" => |call| Ok(call.layer::<nn::Pna>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "Pna.apply_with_edges" => |call| Ok(call.layer::<nn::Pna>()?.apply_with_edges(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?).into()),
        "RelationalGcn.apply" => |call| Ok(call.layer::<nn::RelationalGcn>()?.apply(&*call.get::<Rc<nn::Relations>>("relations")?, call.features("x")?).into()),
        "RelationalGcn.apply_weighted" => |call| Ok(call.layer::<nn::RelationalGcn>()?.apply_weighted(&*call.get::<Rc<nn::Relations>>("relations")?, call.features("x")?, call.expr("weights")?).into()),
        "GraphSage.apply" => |call| Ok(call.layer::<nn::GraphSage>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "GraphSage.apply_weighted" => |call| Ok(call.layer::<nn::GraphSage>()?.apply_weighted(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("weights")?).into()),
        "SchNetInteraction.apply" => |call| Ok(call.layer::<nn::SchNetInteraction>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("basis")?, call.expr("envelope")?).into()),
        "GraphTransformer.apply" => |call| Ok(call.layer::<nn::GraphTransformer>()?.apply(&call.get::<Topology>("topology")?, call.features("x")?).into()),
        "GraphTransformer.apply_with_edges" => |call| Ok(call.layer::<nn::GraphTransformer>()?.apply_with_edges(&call.get::<Topology>("topology")?, call.features("x")?, call.expr("edges")?).into()),
        "GraphTransformer.attend" => |call| Ok(call.layer::<nn::GraphTransformer>()?.attend(&call.get::<Topology>("topology")?, call.features("x")?, call.optional("edges")?).into()),
        "Mlp.apply" => |call| Ok(call.layer::<nn::Mlp>()?.apply(call.expr("x")?).into()),
        "LayerNorm.apply" => |call| Ok(call.layer::<nn::LayerNorm>()?.apply(call.expr("x")?).into()),
        "LayerNorm.per_graph" => |call| Ok(call.layer::<nn::LayerNorm>()?.per_graph(&call.get::<Topology>("topology")?, call.expr("x")?).into()),
        "FactoredSoftmax.log_probabilities" => |call| Ok(call.layer::<nn::FactoredSoftmax>()?.log_probabilities(call.expr("x")?).into()),
        "FactoredSoftmax.loss" => |call| Ok(call.layer::<nn::FactoredSoftmax>()?.loss(call.expr("x")?, call.indices("words")?).into()),
        "FactoredSoftmax.sample" => |call| Ok(call.chosen(call.layer::<nn::FactoredSoftmax>()?.sample(call.expr("x")?)?).into()),
        _ => return None,
    })
}
